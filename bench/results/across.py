"""Ranking arms across studies of different data sets."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from bench.record.folder import Record
from bench.results.comparison import balanced_estimate
from bench.results.scored import last_scored
from wtban.errors import InputError, listed
from wtban.stats.ranks import MeanRanks, friedman_nemenyi

FEW_DATA_SETS = 5


@dataclass
class Across:
    arms: list[str]
    test: MeanRanks
    tables: dict[str, pd.DataFrame]
    verdict: list[str]


def rank_across(records: list[Record]) -> Across:
    """Studies are known by their place in the list, since their folders are named after data."""
    scores, seen = [], dict[str, Record]()
    for record in records:
        if (twin := seen.setdefault(record.study.fingerprint, record)) is not record:
            raise InputError(
                f"{twin.folder} and {record.folder} have the same data. Give one of them."
            )
        if not (panels := last_scored(record)):
            raise InputError(f"{record.folder} has no test scores. Run it to its end first.")
        # An arm that selected nothing can only guess.
        found = {
            arm: balanced_estimate(panels[0], row).value for arm, row in panels[0].arms.items()
        }
        scores.append(pd.Series(found).fillna(panels[0].chance))
    everything = pd.DataFrame(scores, [f"Study {number + 1}" for number in range(len(records))])
    if len(arms := list((common := everything.dropna(axis=1)).columns)) < 2:
        raise InputError("These studies have fewer than two arms in common. Run one space on each.")
    test = friedman_nemenyi(common)
    ranks = pd.concat([pd.DataFrame({"mean_rank": test.ranks}, arms), common.T], axis=1)
    ranks = ranks.sort_values("mean_rank", kind="stable").reset_index(names="arm")
    pairs = [
        (arms[a], arms[b], test.ranks[b] - test.ranks[a], test.p_nemenyi[a, b])
        for a, b in combinations(test.ranks.argsort(kind="stable"), 2)
    ]
    nemenyi = pd.DataFrame(pairs, columns=["first", "second", "rank_difference", "p_nemenyi"])
    finds = "finds" if test.p_value < 0.05 else "does not show"
    verdict = [
        f"Over {len(records)} data sets, {ranks['arm'][0]} has the best mean rank, "
        f"{min(test.ranks):.2f}.",
        f"Friedman's test {finds} that the arms differ (χ² = {test.chi2:.1f}, p = "
        f"{test.p_value:.3g}). By Nemenyi's test, two differ if their mean ranks are "
        f"{test.critical_difference:.2f} apart.",
    ]
    if len(records) < FEW_DATA_SETS:
        verdict.append("With so few data sets, both tests are approximate and have little power.")
    if partial := [arm for arm in everything if arm not in arms]:
        verdict.append(f"Not in every study, and so left out: {listed(partial)}.")
    if any(record.study.synthetic for record in records):
        verdict.append("Some of these scores are from synthetic phantoms.")
    return Across(arms, test, {"mean_ranks": ranks, "nemenyi": nemenyi}, verdict)
