"""Fine-tuning a backbone under a new head, in plain Keras."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from wtban.backbones import networks
from wtban.models.architectures import head_layers, keras, layers

WARM_UP = 0.1  # of the steps

_lock = threading.RLock()


class Design(NamedTuple):
    """All that shapes the network. Fits that share it share one traced training step."""

    backbone: str
    shape: tuple[int, int]
    input_size: int | None
    blocks: int | None  # that train; None is all
    augment: str
    head: str
    dense1: int
    dense2: int
    dropout: float
    n_classes: int


class Session:
    """A network that gives logits."""

    def __init__(self, network: keras.Model) -> None:
        self.network = network

    def weights(self) -> list[np.ndarray]:
        return self.network.get_weights()

    def logits(self, images: np.ndarray) -> np.ndarray:
        return networks.predict(self.network, images).astype(np.float64)

    def train_epoch(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        row_weights: np.ndarray,
        order: np.ndarray,
        batch_size: int,
        rates: Iterator[float],
    ) -> tuple[float, float]:
        totals = np.zeros(2)
        # Even batches, since batch normalisation can do nothing with a last batch of one.
        for rows in np.array_split(order, -(-len(order) // batch_size)):
            self.network.reset_metrics()
            self.network.optimizer.learning_rate = next(rates)
            batch = images[rows].astype(np.float32), labels[rows], row_weights[rows]
            totals += len(rows) * np.array(self.network.train_on_batch(*batch))
        return totals[0] / len(order), totals[1] / len(order)


def learning_rates(schedule: str, peak: float, steps: int) -> Iterator[float]:
    """The cosine starts gently, so that the untrained head does not wreck the backbone."""
    if schedule == "constant":
        return repeat(peak)
    progress = (np.arange(steps) + 0.5) / steps
    return iter(peak * np.minimum(1, progress / WARM_UP) * np.cos(progress * np.pi / 2) ** 2)


@contextmanager
def training(design: Design, seed: int) -> Iterator[Session]:
    """The pretrained backbone under a fresh head, whatever was trained before."""
    with _lock:
        network, initial = _compiled(design)
        for variable, value in zip(_state(network), initial, strict=True):
            variable.assign(value)
        for number, variable in enumerate(network.variables):
            if variable.name == "seed_generator_state":
                variable.assign(np.array([seed + number, 0], variable.dtype))
        for number, layer in enumerate(network.layers):
            if isinstance(layer, layers.Dense):
                draw = keras.initializers.GlorotUniform(seed + number)
                layer.kernel.assign(draw(layer.kernel.shape))
        yield Session(network)


@contextmanager
def trained(design: Design, weights: Sequence[np.ndarray]) -> Iterator[Session]:
    with _lock:
        network, _ = _compiled(design)
        network.set_weights(weights)
        yield Session(network)


def build(design: Design) -> keras.Sequential:
    embedder = networks.build_embedder(design.backbone, design.shape, design.input_size)
    networks.unfreeze(embedder, design.blocks)
    sizes = design.dense1, design.dense2, design.dropout, design.n_classes
    head = head_layers(design.head, *sizes, seed=0, activation=None)
    return keras.Sequential([keras.Input(design.shape), *_augmentation(design), embedder, *head])


@lru_cache(maxsize=1)
def _compiled(design: Design) -> tuple[keras.Model, list[np.ndarray]]:
    network, optimizer = build(design), keras.optimizers.Adam()
    if networks.choose_precision(network.get_layer("embedder")) == "mixed_float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    # TensorFlow's compiler lacks the augmentations' resampling.
    jit = keras.backend.backend() == "jax"
    network.compile(optimizer, loss, metrics=["sparse_categorical_accuracy"], jit_compile=jit)
    optimizer.build(network.trainable_variables)
    return network, [variable.numpy() for variable in _state(network)]


def _state(network: keras.Model) -> list[keras.Variable]:
    return [*network.weights, *network.optimizer.variables]


def _augmentation(design: Design) -> list[keras.Layer]:
    if design.augment == "none":
        return []
    fill = {"fill_mode": "nearest", "seed": 0}
    if design.augment == "shear_zoom_flip":
        moves = [layers.RandomShear(0.05, **fill), layers.RandomZoom(0.2, **fill)]
    else:
        moves = [
            layers.RandomRotation(15 / 360, **fill),
            layers.RandomTranslation(0.1, 0.1, **fill),
        ]
    flip = layers.RandomFlip("horizontal", seed=0)
    return [layers.Reshape((*design.shape, 1)), *moves, flip, layers.Reshape(design.shape)]
