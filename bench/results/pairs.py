"""Paired comparisons: the arms with each other, and the winner with each control."""

from itertools import combinations

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from bench.results.scored import Row, Scored
from wtban.stats.intervals import LEVEL
from wtban.stats.paired import Difference, corrected_resampled_t, paired_bootstrap
from wtban.stats.scores import balanced_accuracy

COLUMNS = ["first", "second", "difference", "ci_low", "ci_high", "p_holm", "cost_ratio", "verdict"]


def pairs_table(scored: Scored) -> pd.DataFrame:
    """The winner comes first. Holm's adjustment is made among arms, and among controls."""
    everything = scored.arms | scored.controls
    rows = {name: row for name, row in everything.items() if row.probabilities is not None}
    winner = scored.winner and scored.winner.job.arm
    arms = sorted((arm for arm in scored.arms if arm in rows), key=lambda arm: arm != winner)
    families = [
        list(combinations(arms, 2)),
        [(arm, name) for arm in arms if arm == winner for name in scored.controls if name in rows],
    ]
    table = []
    for pairs in filter(None, families):
        differences = [_difference(scored, rows[a], rows[b]) for a, b in pairs]
        adjusted = multipletests([d.p_value for d in differences], method="holm")[1]
        for (a, b), difference, p_holm in zip(pairs, differences, adjusted, strict=True):
            ratio = rows[a].mean(lambda fit: fit.cost_s) / rows[b].mean(lambda fit: fit.cost_s)
            verdict = judge(difference, p_holm, scored.record.study.space.margin)
            table.append(
                (a + scored.suffix, b + scored.suffix, *difference[:3], p_holm, ratio, verdict)
            )
    return pd.DataFrame(table, columns=COLUMNS)


def judge(difference: Difference, p_holm: float, margin: float) -> str:
    if -margin < difference.low and difference.high < margin:
        return "equivalent"
    if p_holm < 1 - LEVEL:
        return "better" if difference.value > 0 else "worse"
    return "inconclusive"


def _difference(scored: Scored, a: Row, b: Row) -> Difference:
    assert a.probabilities is not None and b.probabilities is not None
    if not scored.nested:
        return paired_bootstrap(scored.bootstrap, a.probabilities, b.probabilities)
    by_fold = _fold_scores(scored, a.probabilities) - _fold_scores(scored, b.probabilities)
    return corrected_resampled_t(by_fold, scored.bootstrap.balanced_size())


def _fold_scores(scored: Scored, by_seed: np.ndarray) -> np.ndarray:
    folds = [scored.test_set_of_sample == name for name in scored.tests]
    predictions = by_seed.argmax(axis=2)
    scores = [[balanced_accuracy(scored.labels[f], p[f]) for f in folds] for p in predictions]
    return np.mean(scores, axis=0)
