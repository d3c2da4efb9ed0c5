"""The small networks, in plain Keras."""

import math

from wtban.models import backend

backend.configure()

import keras  # noqa: E402
from keras import layers  # noqa: E402


def build_network(
    width: int,
    n_classes: int,
    convolutional: bool,
    dense1: int,
    dense2: int,
    dropout: float,
    seed: int,
) -> keras.Sequential:
    """The dense head on `width` features, or on a CNN over those features packed in a square."""
    initializers = (keras.initializers.GlorotUniform(seed + layer) for layer in range(5))

    def conv(filters: int) -> layers.Layer:
        return layers.Conv2D(
            filters, 3, 2, "same", activation="relu", kernel_initializer=next(initializers)
        )

    def dense(units: int, activation: str) -> layers.Layer:
        return layers.Dense(units, activation, kernel_initializer=next(initializers))

    trunk = []
    if convolutional:
        side = math.ceil(math.sqrt(width))
        trunk = [
            layers.Reshape((width, 1)),
            layers.ZeroPadding1D((0, side * side - width)),
            layers.Reshape((side, side, 1)),
            conv(16),
            conv(32),
            layers.MaxPooling2D(padding="same"),
            layers.Flatten(),
        ]
    head = [
        dense(dense1, "relu"),
        dense(dense2, "relu"),
        layers.Dropout(dropout, seed=seed),
        dense(n_classes, "softmax"),
    ]
    return keras.Sequential([keras.Input((width,)), *trunk, *head])
