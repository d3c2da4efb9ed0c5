"""Filling the report's template."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bench.results.display import readable
from bench.results.equal_k import is_borrowed
from bench.results.methods import counts_table, describe_reading, describe_splits
from bench.results.page import final_figures, search_figures
from bench.results.page.canvas import data_uri, styled
from bench.results.paper_tables import describe_rates
from bench.results.summary import LONG_TABLES, Results
from bench.results.verdict import describe_params
from bench.study.controls import CONTROLS
from bench.study.splits import MAIN
from wtban.files import write_durably

FIGURES = [
    final_figures.intervals,
    final_figures.equal_k,
    final_figures.learning_curves,
    final_figures.confusion,
    final_figures.roc,
    final_figures.calibration,
    final_figures.locations,
    final_figures.bands,
    search_figures.trials_by_cost_and_size,
    search_figures.alpha_against_kept,
    search_figures.progress,
    search_figures.effects,
    search_figures.training_curves,
]


def write_report(results: Results) -> None:
    record = results.record
    with styled():
        drawn = {draw.__name__: draw(results) for draw in FIGURES}
        figures = {name: data_uri(figure) for name, figure in drawn.items() if figure}
    tables = {
        name: readable(table)
        for name, table in results.tables.items()
        if name not in (*LONG_TABLES, "metrics")
    }
    tables["counts"] = readable(counts_table(record.study))
    best = [trial for arm in record.study.arms if (trial := record.best_trial(MAIN, arm))]
    page = fill(
        "report",
        results=results,
        study=record.study,
        n_images=len(record.arrays.labels),
        n_trials=len(results.tables["trials"]),
        best={trial.job.arm: describe_params(trial.job.params) for trial in best},
        tables=tables,
        splits=describe_splits(record.study),
        reading=describe_reading(record.study),
        borrowed=results.scored and is_borrowed(results.scored),
        rates=describe_rates(results.scored) if results.scored else "",
        metrics=_metrics(results.tables.get("metrics")),
        figures=figures,
        controls={
            k: v.description for k, v in CONTROLS.items() if k in set(results.comparison["arm"])
        },
        runs=[run for n, run in enumerate(record.runs) if run not in record.runs[:n]],
    )
    write_durably(results.folder / "report.html", page)


def fill(template: str, **values: object) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return templates.get_template(f"{template}.html.jinja").render(**values)


def _metrics(table: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """For each arm and control, a row per metric and a column per class."""
    if table is None:
        return {}
    shown = readable(table)
    shown["cell"] = shown["Value"] + (" (" + shown["95% interval"] + ")").replace(" ()", "")
    grids = {}
    for arm, part in shown.groupby("Arm", sort=False):
        grid = part.pivot_table("cell", "Metric", "Class", aggfunc="first", sort=False)
        grids[arm] = grid.fillna("").reset_index(allow_duplicates=True)
    return grids
