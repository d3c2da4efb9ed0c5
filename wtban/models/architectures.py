"""The small networks and the heads, in plain Keras."""

import math
from itertools import pairwise

import numpy as np

from wtban.models import backend

backend.configure()

import keras  # noqa: E402
from keras import layers  # noqa: E402


def build_network(
    width: int,
    n_classes: int,
    architecture: str,
    dense1: int,
    dense2: int,
    dropout: float,
    seed: int,
) -> keras.Sequential:
    """A head on `width` features, or on a CNN over those features packed in a square."""
    convolutions = []
    if architecture == "cnn":
        side = math.ceil(math.sqrt(width))
        first, second = (keras.initializers.GlorotUniform(seed + layer) for layer in range(2))
        convolutions = [
            layers.Reshape((width, 1)),
            layers.ZeroPadding1D((0, side * side - width)),
            layers.Reshape((side, side, 1)),
            layers.Conv2D(16, 3, 2, "same", activation="relu", kernel_initializer=first),
            layers.Conv2D(32, 3, 2, "same", activation="relu", kernel_initializer=second),
            layers.MaxPooling2D(padding="same"),
            layers.Flatten(),
        ]
    head = head_layers(
        architecture, dense1, dense2, dropout, n_classes, seed + 2 * bool(convolutions)
    )
    return keras.Sequential([keras.Input((width,)), *convolutions, *head])


def initial_weights(
    width: int, n_classes: int, architecture: str, dense1: int, dense2: int, seed: int
) -> list[np.ndarray]:
    """Those of `build_network`, whose layers take longer to build than a small one to train."""
    shapes: list[tuple[int, ...]] = []
    if architecture == "cnn":
        shapes = [(3, 3, 1, 16), (3, 3, 16, 32)]
        width = 32 * math.ceil(math.sqrt(width) / 8) ** 2
    shapes += pairwise([width, dense1, dense2, n_classes])
    weights = []
    for layer, shape in enumerate(shapes):
        kernel = keras.initializers.GlorotUniform(seed + layer)(shape)
        weights += [np.asarray(kernel), np.zeros(shape[-1], np.float32)]
    return weights


def head_layers(
    kind: str,
    dense1: int,
    dense2: int,
    dropout: float,
    n_classes: int,
    seed: int,
    activation: str | None = "softmax",
) -> list[keras.Layer]:
    initializers = (keras.initializers.GlorotUniform(seed + layer) for layer in range(3))

    def dense(units: int, activation: str | None = "relu") -> keras.Layer:
        return layers.Dense(units, activation, kernel_initializer=next(initializers))

    drop = layers.Dropout(dropout, seed=seed)
    if kind == "batch_norm":
        # At Keras's momentum of 0.99, a short run ends before the statistics have settled.
        hidden = [dense(dense1), layers.BatchNormalization(momentum=0.9), drop]
    elif kind == "mlp":
        hidden = [dense(dense1), drop, dense(dense2)]
    else:
        hidden = [dense(dense1), dense(dense2), drop]
    return [*hidden, dense(n_classes, activation)]
