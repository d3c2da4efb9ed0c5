"""Paired comparisons: the arms with each other, and the winner with each control."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from bench.results.scored import Row, Scored
from bench.study.controls import MATCHED
from wtban.stats.paired import Difference, holm, paired_bootstrap

COLUMNS = ["first", "second", "difference", "ci_low", "ci_high", "p_holm", "cost_ratio", "verdict"]


def paired_differences(scored: Scored) -> dict[tuple[str, str], Difference]:
    """The winner comes first. The arms are one family, and the controls another."""
    everything = scored.arms | scored.controls
    rows = {name: row for name, row in everything.items() if row.probabilities is not None}
    winner, sizes = scored.winner and scored.winner.job.arm, scored.record.study.space.size_controls
    arms = sorted((arm for arm in scored.arms if arm in rows), key=lambda arm: arm != winner)
    controls = [(arm, name) for arm in arms if arm == winner for name in scored.controls]
    controls += [(arm, MATCHED) for arm in arms if sizes and arm == sizes.arm != winner]
    found: dict[tuple[str, str], Difference] = {}
    for pairs in list(combinations(arms, 2)), [pair for pair in controls if pair[1] in rows]:
        found.update(
            zip(pairs, compare(scored, [(rows[a], rows[b]) for a, b in pairs]), strict=True)
        )
    return found


def compare(scored: Scored, family: Sequence[tuple[Row, Row]]) -> list[Difference]:
    """First minus second, with intervals and p-values that allow for the whole family."""
    differences = []
    for a, b in family:
        assert a.probabilities is not None and b.probabilities is not None
        differences.append(paired_bootstrap(scored.bootstrap, a.probabilities, b.probabilities))
    return holm(differences)


def pairs_table(scored: Scored, differences: dict[tuple[str, str], Difference]) -> pd.DataFrame:
    rows, table = scored.arms | scored.controls, []
    for (a, b), difference in differences.items():
        ratio = rows[a].mean(lambda fit: fit.cost_s) / rows[b].mean(lambda fit: fit.cost_s)
        verdict = judge(difference, scored.record.study.space.margin)
        table.append((a + scored.suffix, b + scored.suffix, *difference[:4], ratio, verdict))
    return pd.DataFrame(table, columns=COLUMNS)


def judge(difference: Difference, margin: float) -> str:
    """From the interval alone, so that the two cannot disagree."""
    if -margin < difference.low and difference.high < margin:
        return "equivalent"
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "inconclusive"
