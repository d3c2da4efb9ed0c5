"""The tables that a space asks for, laid out as its paper has them."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from bench.results.scored import Scored
from search_spaces.schema import PaperTable

HEALTHY = {"normal", "healthy", "negative", "control", "no finding", "0"}
RATES = ["sensitivity", "specificity", "precision", "f1"]


def positive_class(scored: Scored) -> str | None:
    """Of two classes, the one that `--positive` names, or else the one that is not healthy."""
    if named := scored.record.study.protocol.positive:
        return named
    ill = [name for name in scored.classes if name.casefold() not in HEALTHY]
    return ill[0] if (len(scored.classes), len(ill)) == (2, 1) else None


def describe_rates(scored: Scored) -> str:
    positive = positive_class(scored)
    return f"Rates are {f'for the class {positive}' if positive else 'means over the classes'}."


def paper_table(
    layout: PaperTable, panels: list[Scored], comparison: pd.DataFrame, metrics: pd.DataFrame
) -> pd.DataFrame:
    arms = layout.arms or panels[0].record.study.arms
    if layout.confusion:
        return _confusion(panels[0], arms)
    headlines, rows = comparison.set_index("arm"), []
    for arm in arms:
        for scored in panels:
            if (name := arm + scored.suffix) in headlines.index:
                rows.append({"arm": name, **headlines.loc[name], **_rates(metrics, name, scored)})
    table = pd.DataFrame(rows, columns=["arm", *layout.columns])
    return table.astype({name: "Int64" for name in ("n_features", "epochs") if name in table})


def _rates(metrics: pd.DataFrame, arm: str, scored: Scored) -> dict[str, float]:
    if metrics.empty:
        return {}
    own = metrics[
        (metrics["arm"] == arm) & (metrics["class"] == (positive_class(scored) or "overall"))
    ]
    return own[own["metric"].isin(RATES)].set_index("metric")["value"].to_dict()


def _confusion(scored: Scored, arms: list[str]) -> pd.DataFrame:
    """Counts of test images, for the first seed."""
    rows, everything = [], scored.arms | scored.controls
    for arm in arms:
        if arm in everything and (probabilities := everything[arm].probabilities) is not None:
            numbers = np.arange(len(scored.classes))
            counts = confusion_matrix(
                scored.labels, probabilities[0].argmax(axis=1), labels=numbers
            )
            rows += [[arm, name, *row] for name, row in zip(scored.classes, counts, strict=True)]
    return pd.DataFrame(rows, columns=["arm", "true", *(f"as {name}" for name in scored.classes)])
