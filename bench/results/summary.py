"""Everything that is derived from a record, and the files that it goes into."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.export import latex, markdown, write_csv
from bench.files import write_durably
from bench.record import Record
from bench.results import comparison, verdict
from bench.results.card import model_card
from bench.results.display import readable
from bench.results.pairs import pairs_table
from bench.results.scored import Scored, last_scored
from bench.results.selections import Selection, selections, selectors_table
from bench.results.trials import search_table, timing_table, trials_table

HEADLINE_FILES = ("trials", "comparison", "test_predictions")  # the others go in tables/
LONG_TABLES = ("trials", "test_predictions")  # CSV only


@dataclass(repr=False)
class Results:
    """What `run_study` returns. `tables` are named as their CSV files."""

    record: Record
    tables: dict[str, pd.DataFrame]
    verdict: list[str]
    warnings: list[str]
    scored: Scored | None
    selections: list[Selection]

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
    if record.plan.replay:
        return Results(record, tables, [], verdict.warnings(record, None), None, [])
    scored, found, pairs = last_scored(record), [], pd.DataFrame()
    if scored is None:
        tables["comparison"] = comparison.untested_comparison(record)
    else:
        found, pairs = selections(scored), pairs_table(scored)
        tables["comparison"], metrics = comparison.comparison_tables(scored)
        optional = {
            "pairs": pairs,
            "equal_k": comparison.equal_k_table(scored),
            "operating_point": comparison.operating_point_table(scored),
            "selectors": selectors_table(found, record.arrays.get("findings")),
            "test_predictions": comparison.predictions_table(scored),
            "metrics": metrics,
        }
        tables |= {name: table for name, table in optional.items() if len(table)}
    warnings = verdict.warnings(record, scored)
    return Results(record, tables, verdict.verdict(scored, pairs), warnings, scored, found)


def write_tables(results: Results) -> None:
    for name, table in results.tables.items():
        write_csv(table, results.csv_file(name))
        if name not in LONG_TABLES:
            shown = readable(table)
            write_durably(results.folder / "tables" / f"{name}.md", markdown(shown))
            write_durably(results.folder / "tables" / f"{name}.tex", latex(shown))


def write_card(results: Results) -> None:
    if (scored := results.scored) and scored.winner_is_saved:
        write_durably(results.folder / "model" / "README.md", model_card(scored, results.warnings))
