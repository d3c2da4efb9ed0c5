"""Learning curves, and the rank tests on them."""

from itertools import product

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
    for metric in runs[METRICS].dropna(axis=1, how="all"):
        known = runs.dropna(subset=metric)
        tested = scheirer_ray_hare(known[metric], known["arm"], known["size"])
        effects.append(tested.assign(effect=["model", "size", "model × size"], metric=metric))
        for factor, column in ("model", "arm"), ("size", "size"):
            compared = pairwise_mann_whitney(known[metric], known[column].astype(str))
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
    """Test scores for each arm, size and fold. An arm that selected nothing guesses."""
    record, positive, rows = scored.record, positive_class(scored), []
    label = scored.classes.index(positive) if positive else OVERALL
    finals = (record.outcomes[key] for key in scored.finals.keys)
    finalists = {(o.job.arm, o.job.task): o for o in finals if o.job.kind == "finalist"}
    tasks = {name: t.size for name, t in record.study.tasks.items() if t.size and not t.suffix}
    for arm, task in product(record.study.arms, sorted(tasks, key=tasks.__getitem__)):
        truth = record.arrays.labels[record.arrays.test[task]]
        outcome = finalists.get((arm, task))
        if outcome and outcome.status == "failed":
            continue
        guesses = np.full((len(truth), len(scored.classes)), scored.chance)
        probabilities = np.array((outcome and outcome.probabilities) or guesses)
        scores = weighted_metrics(truth, probabilities, np.ones((1, len(truth))))
        values = {name: scores.get((name, label), scores[name, OVERALL])[0] for name in METRICS}
        if len(set(truth)) < len(scored.classes):  # a held-out site may lack a class
            values = {"accuracy": values["accuracy"]}
        rows.append({"arm": arm, "size": tasks[task], "task": task} | values)
    return pd.DataFrame(rows, columns=["arm", "size", "task", *METRICS])
