"""Published weights as a Keras model that takes grey images from 0 to 1."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np

from wtban.backbones.names import APPLICATIONS, HUB, LAYER, Source
from wtban.errors import InputError
from wtban.models.architectures import keras, layers

WAYS_OUT = (
    "Either give a weights file, downloaded on another machine (--backbone vgg19:weights.h5); "
    f"or take a preset from Hugging Face (--backbone {HUB}resnet18.a1_in1k, with wtban's hub "
    "extra); or copy wtban's cache folder from a machine that has run this backbone."
)


def convert(source: Source) -> keras.Model:
    try:
        if source.digest:
            raise FileNotFoundError("it names a weights file that this machine has not read")
        load = _from_hub if source.architecture.startswith(HUB) else _from_applications
        body, black, white = load(source)
    except Exception as error:  # each library has its own, and Keras raises a bare Exception
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(f"The weights of {source} cannot be had: {reason}. {WAYS_OUT}") from None
    grey = keras.Input((None, None, 1))
    colour = layers.Concatenate()([grey] * 3)
    scaled = layers.Rescaling((white - black).tolist(), black.tolist())(colour)
    plain = keras.Model(body.input, body.output, name="body")  # so that it loads without the hub
    return keras.Model(grey, plain(scaled), name=LAYER)


def _from_applications(source: Source) -> tuple[keras.Model, np.ndarray, np.ndarray]:
    """The network, and what it expects for a black and for a white pixel."""
    build = getattr(keras.applications, APPLICATIONS[source.architecture])
    body = build(include_top=False, weights=None if source.file else "imagenet")
    if source.file:
        try:
            body.load_weights(source.file)
        except ValueError:  # the file may have the ImageNet classifier too
            whole = build(weights=None)
            whole.load_weights(source.file)
            body.set_weights(whole.get_weights()[: len(body.weights)])
    extremes = np.array([[[[0.0] * 3, [255.0] * 3]]])
    return body, *np.array(import_module(build.__module__).preprocess_input(extremes))[0, 0]


def _from_hub(source: Source) -> tuple[keras.Model, np.ndarray, np.ndarray]:
    if not find_spec("keras_hub"):
        raise ImportError("it needs wtban's hub extra: pip install '.[hub]' in wtban's folder")
    import keras_hub

    body = keras_hub.models.Backbone.from_preset(source.architecture)
    scaling = keras_hub.layers.ImageConverter.from_preset(source.architecture)
    black = np.array(scaling.offset)
    return body, black, black + 255 * np.array(scaling.scale)
