"""Test scores by site, sex or any other column."""

import numpy as np
import pandas as pd

from bench.results.comparison import SCORES
from bench.results.scored import Scored
from wtban.stats.intervals import Bootstrap
from wtban.stats.metrics import OVERALL

COLUMNS = ["column", "value", "arm", "samples", "classes", *SCORES[1:4]]


def subgroups_table(scored: Scored) -> pd.DataFrame:
    """Balanced accuracy is over the classes that a subgroup has."""
    record, rows = scored.record, []
    groups = record.arrays.groups[scored.samples]
    for number, column in enumerate(record.study.protocol.subgroups):
        values = record.arrays.subgroups[number][scored.samples]
        for value in np.unique(values).tolist():
            inside = values == value
            present, labels = np.unique(scored.labels[inside], return_inverse=True)
            bootstrap = Bootstrap(labels, groups[inside])
            for arm, row in scored.arms.items():
                if row.probabilities is not None:
                    right = row.probabilities[:, inside].argmax(axis=2) == present[labels]
                    estimate = _balanced(bootstrap, right, len(present))
                    rows.append((column, value, arm, inside.sum(), len(present), *estimate))
    return pd.DataFrame(rows, columns=COLUMNS)


def _balanced(bootstrap: Bootstrap, right: np.ndarray, n_classes: int) -> tuple[float, ...]:
    """Which wrong class was called does not matter, so any stands in."""
    width = max(2, n_classes)
    called = np.where(right, bootstrap.labels, (bootstrap.labels + 1) % width)
    estimates = bootstrap.estimates(np.eye(width)[called], ranking=False)
    return estimates["balanced_accuracy" if n_classes > 1 else "accuracy", OVERALL]
