"""What the finalists' selectors kept: where it lies, and how stable it is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.results.scored import Scored
from bench.tasks import MAIN
from wtban.registry import find_step
from wtban.stats.stability import nogueira_stability


@dataclass
class Selection:
    arm: str
    stability: float
    features: pd.DataFrame | None  # the extractor's `feature_table`, with a `kept` column


def selections(scored: Scored) -> list[Selection]:
    side, found = scored.record.plan.space.image_size, []
    for outcome in scored.of_kind("finalist"):
        job = outcome.job
        if (job.task, job.number) != (MAIN, 0) or not outcome.selected:
            continue
        extractor = find_step("extractor", job.params["extractor"]).build(job.params)
        resamples = scored.by_arm("resample")[job.arm]
        subsets = [o.selected for o in resamples if o.status != "failed"]
        features = None
        if hasattr(extractor, "feature_table"):
            features = extractor.fit(np.zeros((1, side, side))).feature_table()
            features["kept"] = features.index.isin(outcome.selected)
        found.append(Selection(job.arm, nogueira_stability(subsets, outcome.candidates), features))
    return found


def selectors_table(found: list[Selection], findings: np.ndarray | None) -> pd.DataFrame:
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


def density_map(features: pd.DataFrame, side: int) -> np.ndarray:
    """Kept features per pixel: each is spread over the square that it stands for."""
    density = np.zeros((side, side))
    for top, left, size in features.loc[features["kept"], ["top", "left", "size"]].to_numpy():
        density[top : top + size, left : left + size] += 1 / size**2
    return density
