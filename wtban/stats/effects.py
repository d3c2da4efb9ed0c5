"""What each setting of a search does to the score, allowing for the other settings.

The scores are regressed on a smooth curve for each setting and on the products of each two.
"""

from collections.abc import Collection
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from wtban.stats.intervals import LEVEL
from wtban.stats.regression import Posterior, shrunken_regression

FEW = 6  # a range with no more values is shown in full; a longer list of names has no interactions
CURVE = np.array([1, 0.8, 0.35, 0.12, 0.05])  # the expected size of each Legendre polynomial
COLUMNS = ["parameter", "value", "effect", "ci_low", "ci_high"]


class Advice(NamedTuple):
    parameter: str
    best: Any
    worst: Any
    gain: float  # of the best value over the worst
    low: float  # at least 0; these two allow for the ends having been picked from the data
    high: float
    verdict: Literal["matters", "does not matter", "not known"]


class _Term(NamedTuple):
    values: list
    at_values: np.ndarray  # (values, columns)
    at_trials: np.ndarray  # (trials, columns), with mean 0, and 0 where it was not drawn
    drawn: np.ndarray  # (trials,)
    interacting: int  # how many of the columns


def setting_effects(
    settings: pd.DataFrame,
    scores: ArrayLike,
    margin: float,
    log: Collection[str] = (),
    categorical: Collection[str] = (),
) -> tuple[pd.DataFrame, list[Advice]]:
    """The effect of each value of each setting that varied, and advice, the largest gain first.

    `settings` has a row per trial, with blanks where a setting was not drawn. Trials with no score
    are left out. `log` names the ranges that are drawn on a log scale, and `categorical` the
    settings drawn from a list. An effect is the change in the mean score of these trials if all
    had that value, measured from the mean over the values shown.

    >>> trials = pd.DataFrame({"model": ["dense", "cnn"] * 10, "level": [1, 2, 3, 4, 1] * 4})
    >>> _, advice = setting_effects(trials, [0.8, 0.7] * 10, margin=0.02)
    >>> [(a.parameter, round(a.gain, 2), a.verdict) for a in advice], advice[0].best
    ([('model', 0.1, 'matters'), ('level', 0.0, 'does not matter')], 'dense')
    """
    y = np.asarray(scores, float)
    settings, y = settings[np.isfinite(y)], y[np.isfinite(y)]
    terms = {
        name: _term(column, name in log, name in categorical)
        for name, column in settings.items()
        if column.nunique() > 1
    }
    if not terms:
        return pd.DataFrame(columns=COLUMNS), []
    parents = [(name,) for name in terms] + list(combinations(terms, 2))
    blocks = _blocks(terms, {name: term.at_trials for name, term in terms.items()})
    posterior = shrunken_regression(dict(zip(parents, blocks, strict=True)), y)
    rows, advice = [], []
    for name, term in terms.items():
        # The model is linear in each other setting's columns, so their means stand for the trials.
        typical = {
            other: np.tile(t.at_trials[term.drawn].mean(axis=0), (len(term.values), 1))
            for other, t in terms.items()
        }
        design = np.hstack(_blocks(terms, typical | {name: term.at_values}))
        effect, error = posterior.of(design - design.mean(axis=0))
        reach = error * stats.t.isf((1 - LEVEL) / 2, posterior.freedom)
        ends = np.clip([effect, effect - reach, effect + reach], -1, 1).T
        rows += [(name, value, *row) for value, row in zip(term.values, ends, strict=True)]
        advice.append(_advise(str(name), term.values, design, posterior, margin))
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object)
    return table.astype(dict.fromkeys(COLUMNS[2:], float)), sorted(advice, key=lambda a: -a.gain)


def _term(column: pd.Series, log: bool, categorical: bool) -> _Term:
    drawn, given = column.notna().to_numpy(), column.dropna().convert_dtypes()
    values = given.unique().tolist()
    if pd.api.types.is_any_real_numeric_dtype(given):
        values, numbers = sorted(values), given.to_numpy(float)
        if categorical or len(values) <= FEW:
            trials, shown = np.searchsorted(values, numbers), np.arange(len(values))
        else:
            scale: Any = np.log if log else np.asarray
            spaced = np.geomspace if log else np.linspace
            values = _rounded(spaced(values[0], values[-1], 5), values[0])
            trials, shown = scale(numbers), scale(np.array(values, float))
        position = 2 * (np.append(trials, shown) - trials.min()) / np.ptp(trials) - 1
        degree = min(len(CURVE), given.nunique() - 1)
        basis = np.polynomial.legendre.legvander(position, degree)[:, 1:] * CURVE[:degree]
        interacting = 2
    else:
        codes = np.append(pd.factorize(given)[0], np.arange(len(values)))
        basis = np.eye(len(values))[codes]
        interacting = len(values) if len(values) <= FEW else 0
    basis -= basis[: len(given)].mean(axis=0)
    at_trials = np.zeros((len(column), basis.shape[1]))
    at_trials[drawn] = basis[: len(given)]
    return _Term(values, basis[len(given) :], at_trials, drawn, interacting)


def _rounded(points: np.ndarray, example: float) -> list:
    """With the fewest digits, from two, that keep them near where they were and in their range."""
    if isinstance(example, int):
        points = np.unique(points.round())
    for digits in range(2, 18):
        short = np.array([float(f"{point:.{digits}g}") for point in points])
        if np.all(np.abs(short - points) <= np.gradient(points) / 10):
            break
    return short.clip(points[0], points[-1]).astype(type(example)).tolist()


def _blocks(terms: dict[Any, _Term], columns: dict[Any, np.ndarray]) -> list[np.ndarray]:
    """The columns of each setting, and then of each pair."""
    leading = [columns[name][:, : term.interacting] for name, term in terms.items()]
    pairs = [(a[:, :, None] * b[:, None]).reshape(len(a), -1) for a, b in combinations(leading, 2)]
    return [columns[name] for name in terms] + pairs


def _advise(
    name: str, values: list, design: np.ndarray, posterior: Posterior, margin: float
) -> Advice:
    gaps, errors = posterior.of(design[:, None] - design)
    best, worst = np.unravel_index(gaps.argmax(), gaps.shape)
    # Any one of the gaps can raise the lower end by luck, but all must be small for the upper.
    tails = (1 - LEVEL) / 2 / np.array([len(values) - 1, 1])
    below, above = stats.t.isf(tails, posterior.freedom)
    ends = gaps, gaps - below * errors, gaps + above * errors
    gain, low, high = (min(1.0, float(end.max())) for end in ends)
    verdict: Any = "does not matter" if high < margin else "matters" if low > 0 else "not known"
    return Advice(name, values[best], values[worst], gain, low, high, verdict)
