"""Training epoch by epoch, with validation, pruning and a choice of epoch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from wtban.stats.scores import balanced_accuracy, balanced_weights

KeptEpoch = Literal["last", "best"]
Validation = tuple[ArrayLike, ArrayLike]


class Trained(NamedTuple):
    weights: list[np.ndarray]
    history: dict[str, list[float]]
    pruned: bool


def class_numbers(y: ArrayLike, classes: np.ndarray) -> np.ndarray:
    if not np.isin(y, classes).all():
        raise ValueError("validation has a class that y lacks")
    return np.searchsorted(classes, y)


def best_epoch(history: Mapping[str, list[float]]) -> int:
    """From 0, by the validation score and then by the loss."""
    scores, losses = history["val_balanced_accuracy"], history["val_loss"]
    return max(range(len(scores)), key=lambda epoch: (scores[epoch], -losses[epoch]))


def train(
    session: Any,
    run_epoch: Callable[[], tuple[float, float]],
    epochs: int,
    keep: KeptEpoch,
    validation: tuple[np.ndarray, np.ndarray] | None,
    prune_below: Sequence[float],
) -> Trained:
    """`run_epoch` gives the loss and the accuracy; `session` has `logits(X)` and `weights()`."""
    history = defaultdict(list)
    weights, pruned = None, False
    for epoch in range(epochs):
        loss, accuracy = run_epoch()
        if not np.isfinite(loss):
            raise FloatingPointError(f"The loss is {loss} in epoch {epoch + 1}")
        history["loss"].append(float(loss))
        history["accuracy"].append(float(accuracy))
        if validation is None:
            continue
        logits, truth = session.logits(validation[0]), validation[1]
        losses = -log_softmax(logits, axis=1)[np.arange(len(truth)), truth]
        history["val_loss"].append(float(np.mean(losses * balanced_weights(truth))))
        scores = history["val_balanced_accuracy"]
        scores.append(balanced_accuracy(truth, logits.argmax(axis=1)))
        if keep == "best" and best_epoch(history) == epoch:
            weights = session.weights()
        if pruned := epoch < min(len(prune_below), epochs - 1) and max(scores) < prune_below[epoch]:
            break
    return Trained(weights or session.weights(), dict(history), pruned)
