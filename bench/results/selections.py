"""What the finalists' selectors kept: where it lies, and how stable it is."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bench.results.scored import Scored
from bench.study.splits import MAIN
from search_spaces import Space
from wtban.plugins import is_import_path
from wtban.registry import find_step
from wtban.stats.stability import nogueira_stability
from wtban.steps import Params

LEAST_TO_RANK = 4
RANKED = [
    ("accuracy", "test_balanced_accuracy", False),
    ("stability", "stability", False),
    ("size", "n_features", True),
    ("time", "select_s", True),
]


@dataclass
class KeptFeatures:
    arm: str
    stability: float
    features: pd.DataFrame | None  # the extractor's `feature_table`, with a `kept` column


def selections(scored: Scored) -> list[KeptFeatures]:
    side, found = scored.record.study.space.image_size, []
    for outcome in scored.of_kind("finalist"):
        job = outcome.job
        if (job.task, job.number) != (MAIN, 0) or not outcome.selected:
            continue
        subsets = [o.selected for o in scored.by_arm("resample")[job.arm] if o.status != "failed"]
        if (features := _feature_table(job.params, side)) is not None:
            features["kept"] = features.index.isin(outcome.selected)
        found.append(
            KeptFeatures(job.arm, nogueira_stability(subsets, outcome.candidates), features)
        )
    return found


def _feature_table(params: Params, side: int) -> pd.DataFrame | None:
    with suppress(ValueError, KeyError):  # a stored study may have a step that has changed
        step = find_step("extractor", params["extractor"])
        extractor: Any = step.is_ours and step.build(params)
        if hasattr(extractor, "feature_table") and not is_import_path(params.get("scaler")):
            return extractor.fit(np.zeros((1, side, side))).feature_table()
    return None


def selectors_table(found: list[KeptFeatures], findings: np.ndarray | None) -> pd.DataFrame:
    rows = []
    for selection in found:
        row = {"arm": selection.arm, "stability": selection.stability}
        if findings is not None and (features := selection.features) is not None:
            centres = features[["top", "left"]].to_numpy() + features[["size"]].to_numpy() // 2
            on_findings = findings[tuple(np.minimum(centres, len(findings) - 1).T)]
            row["on_findings"] = on_findings[features["kept"]].mean()
            row["on_findings_by_chance"] = on_findings.mean()
        rows.append(row)
    return pd.DataFrame(rows)


def selected_features_table(scored: Scored) -> pd.DataFrame:
    """Each arm's own, with the share of resamples that chose them too, the steadiest first."""
    tables, resamples = [], scored.by_arm("resample")
    for fit in scored.of_kind("finalist"):
        if (fit.job.task, fit.job.number) != (MAIN, 0):
            continue
        subsets = [each.selected for each in resamples[fit.job.arm] if each.status != "failed"]
        table = pd.DataFrame({"arm": fit.job.arm, "feature": fit.names or list(fit.top_features)})
        table["chosen"] = np.nan  # format 1 named only the largest F, without their places
        if fit.names and subsets:
            table["chosen"] = np.mean([np.isin(fit.selected, s) for s in subsets], axis=0)
        table["f"] = table["feature"].map(fit.top_features).astype(float)
        tables.append(table.sort_values(["chosen", "f"], ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["arm"])


def ranking_table(
    space: Space, comparison: pd.DataFrame, found: list[KeptFeatures]
) -> pd.DataFrame:
    """Selectors, best on test data first. Each figure has its rank beside it; 1 is best."""
    selectors = {arm: str(s) for arm in space.arms if (s := space.domains(arm).get("selector"))}
    if len(set(selectors.values())) < LEAST_TO_RANK:
        return pd.DataFrame()
    stability = pd.Series({selection.arm: selection.stability for selection in found}, dtype=float)
    figures = comparison.set_index("arm").assign(stability=stability).loc[list(selectors)]
    table = pd.DataFrame(index=figures.index)
    for name, column, ascending in RANKED:
        table[column] = figures[column]
        table[f"{name}_rank"] = (
            figures[column].rank(method="min", ascending=ascending).astype("Int64")
        )
    return table.sort_values("accuracy_rank").reset_index(names="arm")


def density_map(features: pd.DataFrame, side: int) -> np.ndarray:
    """Kept features per pixel: each is spread over the square that it stands for."""
    density = np.zeros((side, side))
    for top, left, size in features.loc[features["kept"], ["top", "left", "size"]].to_numpy():
        density[top : top + size, left : left + size] += 1 / size**2
    return density
