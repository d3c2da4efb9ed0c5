"""Accuracy against the number of features: the table, and what it says."""

from collections import defaultdict
from itertools import groupby
from typing import Any

import pandas as pd

from bench.record.entries import Refit
from bench.results.comparison import balanced_estimate
from bench.results.display import times
from bench.results.pairs import compare, judge
from bench.results.scored import Scored
from bench.study.equal_k import BASELINE, PLAIN, RANDOM
from bench.study.pipelines import NEUTRAL_MODEL

DIFFERENCE = ["difference", "difference_low", "difference_high", "verdict"]
COLUMNS = ["k", "selector", "test_balanced_accuracy", "ci_low", "ci_high", "select_s", *DIFFERENCE]
NAMES = {BASELINE: "ANOVA", "ga": "the GA", PLAIN: "the plain GA", RANDOM: "random choice"}


def equal_k_table(scored: Scored) -> pd.DataFrame:
    """Each selector's differences from ANOVA are one family, over its sizes."""
    fits: dict[tuple[Any, str], list[Refit]] = defaultdict(list)
    for outcome in scored.of_kind("equal_k"):
        fits[outcome.job.params["k"], outcome.job.arm].append(outcome)
    rows = {cell: scored.row(fits[cell]) for cell in sorted(fits, key=lambda cell: cell[0])}
    tested = [cell for cell, row in rows.items() if row.probabilities is not None]
    against = {}
    for selector in {name for _, name in tested} - {BASELINE}:
        cells = [(k, name) for k, name in tested if name == selector and (k, BASELINE) in tested]
        differences = compare(scored, [(rows[cell], rows[cell[0], BASELINE]) for cell in cells])
        for cell, found in zip(cells, differences, strict=True):
            against[cell] = *found[:3], judge(found, scored.record.study.space.margin)
    table = []
    for cell, row in rows.items():
        seconds = row.mean(lambda fit: fit.wall_s.get("select"))
        values = *cell, *balanced_estimate(scored, row), seconds, *against.get(cell, ())
        table.append(dict(zip(COLUMNS, values, strict=False)) | _choices(row.outcomes))
    return pd.DataFrame(
        table, columns=list(dict.fromkeys([*COLUMNS, *(k for r in table for k in r)]))
    )


def _choices(fits: list[Refit]) -> dict[str, str]:
    """What was chosen on validation data, such as the level. Outer folds may differ in it."""
    pipelines = fits[0].job.pipelines
    names = [name for name in pipelines[0] if len({p.get(name) for p in pipelines}) > 1]
    chosen = [fit.chosen for fit in fits if fit.chosen]
    return {name: "/".join(sorted({str(p.get(name)) for p in chosen})) for name in names}


def is_borrowed(scored: Scored) -> bool:
    """Format 1 ran every selector in the pipeline of the GA's best trial, which favours it."""
    pipelines = (fit.job.params for fit in scored.of_kind("equal_k"))
    return any(not NEUTRAL_MODEL.items() <= params.items() for params in pipelines)


def equal_k_verdict(scored: Scored, table: pd.DataFrame) -> list[str]:
    """A paragraph for each selector that is ANOVA's rival."""
    if table.empty or is_borrowed(scored):
        return []
    table = table.set_index("k")
    table["ratio"] = table["select_s"] / table[table["selector"] == BASELINE]["select_s"].reindex(
        table.index
    )
    rivals = table[table["verdict"].notna() & (table["selector"] != RANDOM)]
    return [_paragraph(name, rows) for name, rows in rivals.groupby("selector", sort=False)]


def _paragraph(selector: str, rows: pd.DataFrame) -> str:
    name, sentences = NAMES.get(selector, selector), []
    claims = rows["verdict"].where(rows["difference_low"] * rows["difference_high"] > 0, "")
    for claim, run in groupby(rows.index, claims.get):
        span = _span(sizes := list(run), list(rows.index))
        points, ratio = 100 * rows["difference"][sizes].abs(), rows["ratio"][sizes].median()
        if not claim:
            sentences.append(f"{span}, {name} and ANOVA cannot be told apart.")
            continue
        by = " to ".join(dict.fromkeys(f"{x:.1f}" for x in (points.min(), points.max())))
        if claim == "equivalent":
            sentences.append(f"{span}, {name} and ANOVA differ by {by} points, too few to matter.")
            continue
        sentences.append(
            f"{span}, {name} is {claim} than ANOVA, by {by} points, at {times(ratio)} the "
            "selection time."
        )
    return " ".join(sentences)


def _span(sizes: list[int], tried: list[int]) -> str:
    first, last = f"{sizes[0]:,}", f"{sizes[-1]:,}"
    if len(sizes) == 1:
        return f"At {first} features"
    if sizes[0] == tried[0] and sizes[-1] != tried[-1]:
        return f"Up to {last} features"
    return f"From {first} to {last} features"
