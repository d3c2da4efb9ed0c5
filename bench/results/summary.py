"""Everything that is derived from a record, and the files that it goes into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from bench.record.folder import Record
from bench.results import comparison, verdict
from bench.results.card import write_model_card
from bench.results.curves import curve_tables
from bench.results.display import readable
from bench.results.effects import Effects, describe_advice, estimate_effects
from bench.results.equal_k import equal_k_table, equal_k_verdict
from bench.results.export import latex, markdown, write_csv
from bench.results.pairs import paired_differences, pairs_table
from bench.results.paper_tables import paper_table
from bench.results.scored import Scored, last_scored
from bench.results.selections import (
    KeptFeatures,
    ranking_table,
    selected_features_table,
    selections,
    selectors_table,
)
from bench.results.subgroups import subgroups_table
from bench.results.trials import search_table, timing_table, trials_table
from bench.results.warnings import warnings
from wtban.files import write_durably

HEADLINE_FILES = ("trials", "comparison", "test_predictions")  # the others go in tables/
LONG_TABLES = ("trials", "test_predictions", "learning_curve_runs", "selected_features")  # CSV only
TOP_FEATURES = 10  # of each arm


@dataclass(repr=False)
class Results:
    """What `run_study` returns. `tables` are named as their CSV files."""

    record: Record
    tables: dict[str, pd.DataFrame]
    verdict: list[str]
    warnings: list[str]
    effects: Effects | None = None
    panels: list[Scored] = field(default_factory=list)  # one for each set of classes, once scored
    selections: list[KeptFeatures] = field(default_factory=list)

    @property
    def advice(self) -> dict[str, str]:
        """For each arm, which settings to use."""
        found = self.effects.advice if self.effects else {}
        return {arm: describe_advice(arm, advice) for arm, advice in found.items() if advice}

    @property
    def scored(self) -> Scored | None:
        return self.panels[0] if self.panels else None

    @property
    def folder(self) -> Path:
        return self.record.folder

    @property
    def trials(self) -> pd.DataFrame:
        return self.tables["trials"].infer_objects()

    @property
    def comparison(self) -> pd.DataFrame:
        return self.tables["comparison"]

    def csv_file(self, name: str) -> Path:
        return (self.folder if name in HEADLINE_FILES else self.folder / "tables") / f"{name}.csv"

    def __repr__(self) -> str:
        return f"<Results of {len(self.tables['trials'])} trials in {self.folder}>"


def summarise(record: Record) -> Results:
    tables = {
        "trials": trials_table(record),
        "search": search_table(record),
        "timing": timing_table(record),
    }
    if record.study.replay:
        return Results(record, tables, [], warnings(record, []))
    if len((effects := estimate_effects(record)).table):
        tables["effects"] = effects.table
    if not (panels := last_scored(record)):
        tables["comparison"] = comparison.untested_comparison(record)
        return Results(
            record, tables, verdict.untested(record.study), warnings(record, []), effects
        )
    scored, differences = panels[0], list(map(paired_differences, panels))
    found, kept, equal_k = (
        selections(scored),
        selected_features_table(scored),
        equal_k_table(scored),
    )
    headlines, metrics = map(_joined, zip(*map(comparison.comparison_tables, panels), strict=True))
    tables["comparison"] = headlines
    optional = {
        name: paper_table(layout, panels, headlines, metrics)
        for name, layout in record.study.space.tables.items()
    } | {
        "pairs": _joined(map(pairs_table, panels, differences)),
        "equal_k": equal_k,
        "operating_point": comparison.operating_point_table(scored),
        "selectors": selectors_table(found, record.arrays.findings),
        "ranking": ranking_table(record.study.space, headlines, found),
        "top_features": kept.groupby("arm").head(TOP_FEATURES),
        "selected_features": kept,
        "subgroups": subgroups_table(scored),
        **curve_tables(scored),
        "test_predictions": _joined(map(comparison.predictions_table, panels)),
        "metrics": metrics,
    }
    tables |= {name: table for name, table in optional.items() if len(table)}
    sentences = equal_k_verdict(scored, equal_k) + verdict.verdict(scored, differences[0])
    sentences += map(verdict.two_class, panels[1:])
    return Results(record, tables, sentences, warnings(record, panels), effects, panels, found)


def _joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True)


def rebuild(record: Record) -> Results:
    """Write every file that derives from the record."""
    from bench.results.page.render import write_report  # which draws on `Results`

    write_tables(results := summarise(record))
    if results.scored and results.scored.winner_is_saved:
        write_model_card(results.scored, results.warnings)
    if not record.study.replay:
        write_report(results)
    return results


def write_tables(results: Results) -> None:
    for name, table in results.tables.items():
        write_csv(table, results.csv_file(name))
        if name not in LONG_TABLES:
            shown = readable(table)
            write_durably(results.folder / "tables" / f"{name}.md", markdown(shown))
            write_durably(results.folder / "tables" / f"{name}.tex", latex(shown))
