"""Learning curves, and the rank tests on them."""

import numpy as np
import pandas as pd

from bench.results.paper_tables import positive_class
from bench.results.scored import Scored
from wtban.stats.metrics import OVERALL, weighted_metrics
from wtban.stats.ranks import pairwise_mann_whitney, scheirer_ray_hare

METRICS = ["f1", "auc", "accuracy", "sensitivity", "specificity"]


def curve_tables(scored: Scored) -> dict[str, pd.DataFrame]:
    if (runs := _runs(scored)).empty:
        return {}
    means = runs.groupby(["arm", "size"], sort=False)[METRICS].mean().reset_index()
    effects, pairs = [], []
    for metric in METRICS:
        tested = scheirer_ray_hare(runs[metric], runs["arm"], runs["size"])
        effects.append(tested.assign(effect=["model", "size", "model × size"], metric=metric))
        for factor, column in ("model", "arm"), ("size", "size"):
            compared = pairwise_mann_whitney(runs[metric], runs[column].astype(str))
            pairs.append(compared.assign(metric=metric, factor=factor))
    return {
        "learning_curve_runs": runs,
        "learning_curve": means,
        "rank_tests": pd.concat(effects)[["metric", "effect", "df", "h", "p_value"]],
        "rank_pairs": pd.concat(pairs)[
            ["metric", "factor", "first", "second", "u", "p_bonferroni"]
        ],
    }


def _runs(scored: Scored) -> pd.DataFrame:
    """Test scores for each arm, size and fold."""
    record, positive, rows = scored.record, positive_class(scored), []
    label = scored.classes.index(positive) if positive else OVERALL
    for outcome in (record.outcomes[key] for key in scored.finals.keys):
        job, task = outcome.job, record.plan.tasks[outcome.job.task]
        if job.kind == "finalist" and task.size and not task.suffix and outcome.status == "ok":
            truth = record.arrays["labels"][record.arrays[f"test_{job.task}"]]
            scores = weighted_metrics(
                truth, np.array(outcome.probabilities), np.ones((1, len(truth)))
            )
            values = [scores.get((name, label), scores[name, OVERALL])[0] for name in METRICS]
            rows.append((job.arm, task.size, job.task, *values))
    table = pd.DataFrame(rows, columns=["arm", "size", "task", *METRICS]).dropna()
    order = {"arm": record.plan.arms.index, "size": int}
    return table.sort_values(list(order), key=lambda column: column.map(order[column.name]))
