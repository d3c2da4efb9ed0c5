"""The dense head and the small CNN as a classifier. TensorFlow is imported on first use."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge, Gt, Lt
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.utils.validation import check_is_fitted

from wtban.checks import Count
from wtban.models.base import TableClassifier
from wtban.stats.scores import balanced_accuracy, balanced_weights


class NetworkClassifier(TableClassifier):
    """Three dense layers and a dropout, alone (`"dense"`) or on two convolutions (`"cnn"`).

    Trained with Adam, with classes weighted equally. After `fit`, `history_` has a list of
    per-epoch values by name, and `to_keras()` gives the network.

    >>> X, y = np.eye(2)[[0, 1] * 32], ["a", "b"] * 32
    >>> NetworkClassifier(epochs=30, random_state=0).fit(X, y).predict(np.eye(2)).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        architecture: Literal["dense", "cnn"] = "dense",
        dense1: Count = 128,
        dense2: Count = 64,
        dropout: Annotated[float, Ge(0), Lt(1)] = 0.2,
        learning_rate: Annotated[float, Gt(0), Lt(np.inf)] = 1e-3,
        batch_size: Count = 32,
        epochs: Count = 10,
        random_state: int | None = None,
    ) -> None:
        self.architecture = architecture
        self.dense1 = dense1
        self.dense2 = dense2
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        floors: Sequence[float] = (),
    ) -> Self:
        """X is (n, features). `validation` is an (X, y) to score after each epoch.

        Training stops, and `pruned_` is set, after an epoch at which the best validation score
        so far is under that epoch's entry in `floors`.
        """
        table, labels = self._read(X, y)
        if validation is not None:
            if not np.isin(validation[1], self.classes_).all():
                raise ValueError("validation has a class that y lacks")
            held, truth = self._table(validation[0]), np.searchsorted(self.classes_, validation[1])
        rng = np.random.default_rng(self.random_state)
        seed = int(rng.integers(2**30))
        row_weights = balanced_weights(labels)
        steps = self.batch_size, self.learning_rate, self.dropout, seed
        history = defaultdict(list)
        self.pruned_ = False
        with self._session(self._build(seed).get_weights()) as session:
            for epoch in range(self.epochs):
                order = rng.permutation(len(labels))
                loss, accuracy = session.train_epoch(table, labels, row_weights, order, *steps)
                if not np.isfinite(loss):
                    raise FloatingPointError(f"The loss is {loss} in epoch {epoch + 1}")
                history["loss"].append(float(loss))
                history["accuracy"].append(float(accuracy))
                if validation is None:
                    continue
                logits = session.logits(held)
                losses = -log_softmax(logits, axis=1)[np.arange(len(truth)), truth]
                history["val_loss"].append(float(np.mean(losses * balanced_weights(truth))))
                scores = history["val_balanced_accuracy"]
                scores.append(balanced_accuracy(truth, logits.argmax(axis=1)))
                if epoch < min(len(floors), self.epochs - 1) and max(scores) < floors[epoch]:
                    self.pruned_ = True
                    break
            self.weights_ = session.weights()
        self.history_ = dict(history)
        return self

    def to_keras(self) -> Any:
        """The trained network as a `keras.Sequential`."""
        check_is_fitted(self)
        network = self._build(seed=0)
        network.set_weights(self.weights_)
        return network

    def load_keras(self, file: Path) -> None:
        """Take the weights of a network that was saved from `to_keras()`."""
        network = self._build(seed=0)
        network.load_weights(file)
        self.weights_ = network.get_weights()

    def warm_up(self) -> None:
        """Import, trace and compile ahead of a timed `fit`."""
        NetworkClassifier(self.architecture, epochs=1).fit(np.eye(2), [0, 1]).predict(np.eye(2))

    def _logits(self, table: np.ndarray) -> np.ndarray:
        with self._session(self.weights_) as session:
            return session.logits(table)

    def _build(self, seed: int) -> Any:
        from wtban.models.architectures import build_network

        shape = self.n_features_in_, len(self.classes_), self.architecture == "cnn"
        return build_network(*shape, int(self.dense1), int(self.dense2), float(self.dropout), seed)

    def _session(self, weights: Sequence[np.ndarray]) -> Any:
        from wtban.models.graph import session

        return session(self.architecture == "cnn", self.n_features_in_, weights)
