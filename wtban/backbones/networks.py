"""Networks on a pretrained backbone, in plain Keras."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from wtban.backbones.cache import backbone_file
from wtban.backbones.names import LAYER, smallest_side
from wtban.models import backend
from wtban.models.architectures import keras, layers
from wtban.tiles import in_blocks

LARGE = 15_000_000  # parameters; on a GPU, such a backbone runs in mixed precision
BATCH = 16  # always, so that it is traced once and the rounding hardly varies
CONVOLUTIONS = layers.Conv2D, layers.DepthwiseConv2D, layers.SeparableConv2D


def load(file: Path) -> keras.Model:
    set_precision(model := keras.saving.load_model(file, compile=False), "float32")
    return model


def build_embedder(backbone: str, shape: tuple[int, int], side: int | None) -> keras.Model:
    """From images of `shape`, by way of `side` pixels square, to the backbone's pooled output."""
    pretrained = load(backbone_file(backbone))
    images = keras.Input(shape)
    x = layers.Reshape((*shape, 1))(images)
    size = np.maximum((side, side) if side else shape, smallest_side(backbone)).tolist()
    if size != list(shape):
        x = layers.Resizing(*size, antialias=True)(x)
    return keras.Model(images, layers.GlobalAveragePooling2D()(pretrained(x)), name="embedder")


@lru_cache(maxsize=2)
def shared_embedder(backbone: str, shape: tuple[int, int], side: int | None) -> keras.Model:
    """Never train this one."""
    embedder = build_embedder(backbone, shape, side)
    choose_precision(embedder)
    return embedder


def gpu_precision() -> str | None:
    """bfloat16 where the card has it, since it cannot overflow."""
    if not any(device.startswith("gpu") for device in keras.distribution.list_devices()):
        return None
    is_old = keras.backend.backend() == "tensorflow" and backend.compute_capability() < (8, 0)
    return "mixed_float16" if is_old else "mixed_bfloat16"


def choose_precision(embedder: keras.Model) -> str:
    """The one that it now runs in. Its weights stay float32."""
    policy = (embedder.count_params() > LARGE and gpu_precision()) or "float32"
    set_precision(embedder.get_layer(LAYER).get_layer("body"), policy)
    return policy


def set_precision(layer: keras.Layer, policy: str) -> None:
    if not isinstance(layer, layers.InputLayer):
        layer.dtype_policy = policy
    for inner in getattr(layer, "layers", []):
        set_precision(inner, policy)


def unfreeze(embedder: keras.Model, blocks: int | None) -> None:
    """Let the last blocks train, or all. A block is the layers at one resolution.

    Batch normalisation keeps ImageNet's statistics, which small batches would only spoil.
    """
    body = embedder.get_layer(LAYER).get_layer("body")
    convolutions = [layer for layer in body.layers if isinstance(layer, CONVOLUTIONS)]
    probe = keras.Model(body.input, [layer.output for layer in convolutions])
    starts: dict[int, int] = {}
    for layer, output in zip(convolutions, probe(keras.Input((512, 512, 3))), strict=True):
        if (height := output.shape[1]) > 1:  # squeeze-and-excite layers see one pixel
            starts.setdefault(round(np.log2(height)), body.layers.index(layer))
    firsts = [0, *sorted(starts.values())[1:], len(body.layers)]
    first = firsts[0 if blocks is None else max(0, len(firsts) - 1 - blocks)]
    for index, layer in enumerate(body.layers):
        layer.trainable = index >= first and not isinstance(layer, layers.BatchNormalization)


def predict(network: keras.Model, images: np.ndarray) -> np.ndarray:
    def batch(rows: slice) -> np.ndarray:
        padded = np.zeros((BATCH, *images.shape[1:]), np.float32)
        padded[: (count := len(images[rows]))] = images[rows]
        return network.predict_on_batch(padded)[:count]

    outputs = in_blocks(batch, len(images), BATCH).astype(np.float32, copy=False)
    if not np.isfinite(outputs).all():
        raise FloatingPointError("The network's outputs are not finite")
    return outputs
