"""The dense head and the small CNN as a classifier. TensorFlow is imported on first use."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from wtban.checks import Count, Dropout, Positive
from wtban.models.base import TableClassifier
from wtban.models.epochs import KeptEpoch, Validation, class_numbers, train
from wtban.stats.scores import balanced_weights


class NetworkClassifier(TableClassifier):
    """Three dense layers and a dropout, alone (`"dense"`) or on two convolutions (`"cnn"`).

    `"mlp"` has its dropout after the first layer. The CNN packs a row of features into a square,
    and takes square images as they are.

    Trained with Adam, with classes weighted equally. After `fit`, `history_` has a list of
    per-epoch values by name, and `to_keras()` gives the network.

    >>> X, y = np.eye(2)[[0, 1] * 32], ["a", "b"] * 32
    >>> NetworkClassifier(epochs=30, random_state=0).fit(X, y).predict(np.eye(2)).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        architecture: Literal["dense", "mlp", "cnn"] = "dense",
        dense1: Count = 128,
        dense2: Count = 64,
        dropout: Dropout = 0.2,
        learning_rate: Positive = 1e-3,
        batch_size: Count = 32,
        epochs: Count = 10,
        random_state: int | None = None,
        keep_epoch: KeptEpoch = "last",
    ) -> None:
        self.architecture = architecture
        self.dense1 = dense1
        self.dense2 = dense2
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.random_state = random_state
        self.keep_epoch = keep_epoch

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        validation: Validation | None = None,
        prune_below: Sequence[float] = (),
    ) -> Self:
        """X is (n, features). `validation` is an (X, y) to score after each epoch. With
        `keep_epoch="best"`, the weights are those of the epoch that scored best on it.

        Training stops, and `pruned_` is set, after an epoch at which the best validation score
        so far is under that epoch's entry in `prune_below`.
        """
        table, labels = self._read(X, y)
        held = validation and (
            self._table(validation[0]),
            class_numbers(validation[1], self.classes_),
        )
        rng = np.random.default_rng(self.random_state)
        seed = int(rng.integers(2**30))
        row_weights = balanced_weights(labels)
        steps = self.batch_size, self.learning_rate, self.dropout, seed
        with self._session(self._initial_weights(seed)) as session:

            def run_epoch() -> tuple[float, float]:
                order = rng.permutation(len(labels))
                return session.train_epoch(table, labels, row_weights, order, *steps)

            self.weights_, self.history_, self.pruned_ = train(
                session, run_epoch, self.epochs, self.keep_epoch, held, prune_below
            )
        return self

    def to_keras(self) -> Any:
        """The trained network as a `keras.Sequential`."""
        check_is_fitted(self)
        network = self._build()
        network.set_weights(self.weights_)
        return network

    def load_keras(self, file: Path) -> None:
        """Take the weights of a network that was saved from `to_keras()`."""
        network = self._build()
        network.load_weights(file)
        self.adopt(network, self.classes_)

    def adopt(self, network: Any, classes: np.ndarray) -> None:
        self.weights_, self.classes_ = network.get_weights(), classes
        self.n_features_in_ = network.input_shape[1]

    def warm_up(self) -> None:
        """Import, trace and compile ahead of a timed `fit`."""
        NetworkClassifier(self.architecture, epochs=1).fit(np.eye(2), [0, 1]).predict(np.eye(2))

    def _flat(self, X: ArrayLike) -> ArrayLike:
        shape: tuple[int, ...] = getattr(X, "shape", ())
        is_squares = self.architecture == "cnn" and len(shape) == 3 and shape[1] == shape[2]
        return np.reshape(X, (shape[0], -1)) if is_squares else X

    def _logits(self, table: np.ndarray) -> np.ndarray:
        with self._session(self.weights_) as session:
            return session.logits(table)

    def _shape(self) -> tuple[int, int, str, int, int]:
        ends = self.n_features_in_, len(self.classes_)
        return *ends, self.architecture, int(self.dense1), int(self.dense2)

    def _initial_weights(self, seed: int) -> list[np.ndarray]:
        from wtban.models.architectures import initial_weights

        return initial_weights(*self._shape(), seed)

    def _build(self) -> Any:
        from wtban.models.architectures import build_network

        return build_network(*self._shape(), float(self.dropout), seed=0)

    def _session(self, weights: Sequence[np.ndarray]) -> Any:
        from wtban.models.graph import session

        return session(self.architecture, weights)
