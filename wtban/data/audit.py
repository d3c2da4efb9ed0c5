"""What could mislead in a data set: copies, clashing labels, and files that give the class away."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.stats import chi2_contingency

from wtban.data.dataset import Dataset

RARE = 5  # values that fewer files have are pooled
SIGNIFICANT = 0.001


class Confounder(BaseModel):
    """A file property that depends on the class, with its most telling value."""

    property: str
    value: str
    files: int
    label: str
    fraction: float  # of those files in that class
    p_value: float


class Audit(BaseModel):
    """Counts only, so it can be shared."""

    counts: dict[str, dict[str, dict[str, int]]]  # task → split → class
    exact_copies: int  # files beyond the first of each picture
    near_copies: int
    conflicting_groups: int
    with_patient: int = 0  # samples whose patient is known
    patients_from: list[str] = []  # such as "file names"; each can follow "found in"
    set_aside: dict[str, str] = {}  # why each of these columns is no feature
    groups: int = 0
    kept_out: int = 0  # of training, as their patient or a copy is in a given test set
    confounders: list[Confounder]
    left_out: dict[str, int]


def audit(data: Dataset, splits: pd.DataFrame, kept_out: Sequence[int] = ()) -> Audit:
    counts: dict[str, dict[str, dict[str, int]]] = {}
    for (task, split, label), count in splits.groupby(["task", "split", "label"]).size().items():
        counts.setdefault(task, {}).setdefault(split, {})[label] = count
    copies, pictures = copies_table(data), len(set(data.digests))
    labels = np.array(data.classes)[data.labels]
    confounders = (_confounder(name, values, labels) for name, values in data.properties.items())
    return Audit(
        counts=counts,
        exact_copies=len(labels) - pictures,
        near_copies=pictures - len(np.unique(data.copies)),
        with_patient=sum(map(bool, data.patients)),
        patients_from=data.patients_from,
        set_aside=data.set_aside,
        groups=len(np.unique(data.groups)),
        kept_out=len(kept_out),
        conflicting_groups=copies.loc[copies["conflicting_labels"], "picture"].nunique(),
        confounders=[found for found in confounders if found],
        left_out=data.left_out,
    )


def copies_table(data: Dataset, kept_out: Sequence[int] = ()) -> pd.DataFrame:
    """Every file that has a copy, or that is kept out of training. It holds file names."""
    labels = np.array(data.classes)[data.labels]
    table = pd.DataFrame({"group": data.groups, "picture": data.copies})
    table["sample"], table["label"] = data.samples, labels
    exact, near = (
        pd.Series(data.digests).duplicated(keep=False),
        table["picture"].duplicated(keep=False),
    )
    table["copy"] = np.select([exact, near], ["exact", "near"], "")
    table["conflicting_labels"] = table.groupby("picture")["label"].transform("nunique") > 1
    table["kept_out"] = table.index.isin(kept_out)
    return table[near | table["kept_out"]].sort_values("group", kind="stable")


def _confounder(name: str, values: list, labels: np.ndarray) -> Confounder | None:
    column = pd.Series(values)
    if pd.api.types.is_numeric_dtype(column):
        if column.nunique() < RARE:  # then `size` says it better
            return None
        column = pd.qcut(column, 4, duplicates="drop").astype(str)
    column = column.where(column.map(column.value_counts()) >= RARE, "other")
    table = pd.crosstab(column, labels)
    test = chi2_contingency(table)
    if test.pvalue >= SIGNIFICANT:
        return None
    excess = (table - test.expected_freq) / np.sqrt(test.expected_freq)
    value, label = excess.stack().idxmax()
    files = table.loc[value].sum()
    return Confounder(
        property=name,
        value=value,
        files=files,
        label=label,
        fraction=table.loc[value, label] / files,
        p_value=test.pvalue,
    )
