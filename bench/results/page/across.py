"""The page that ranks arms across studies."""

from pathlib import Path

import numpy as np

from bench.results.across import Across
from bench.results.display import readable
from bench.results.export import write_csv
from bench.results.page.canvas import GREY, Figure, data_uri, styled
from bench.results.page.render import fill
from wtban.files import write_durably


def write_ranks(across: Across, folder: Path) -> None:
    for name, table in across.tables.items():
        write_csv(table, folder / f"{name}.csv")
    with styled():
        figures = {"critical_difference": data_uri(critical_difference(across))}
    tables = {name: readable(table) for name, table in across.tables.items()}
    page = fill("across", verdict=across.verdict, tables=tables, figures=figures)
    write_durably(folder / "ranks.html", page)


def cliques(ranks: np.ndarray, difference: float) -> list[tuple[int, int]]:
    """The longest runs of sorted ranks that lie within the difference."""
    ends = np.searchsorted(ranks, ranks + difference) - 1
    runs = [(first, int(last)) for first, last in enumerate(ends) if last > first]
    return [(first, last) for first, last in runs if first == 0 or last > ends[first - 1]]


def critical_difference(across: Across) -> Figure:
    """Demšar's diagram."""
    order, count = across.test.ranks.argsort(kind="stable"), len(across.arms)
    ranks, gap = across.test.ranks[order], across.test.critical_difference
    bars, half = cliques(ranks, gap), (count + 1) // 2
    top = 0.6 * (len(bars) + 1)
    figure = Figure(figsize=(10, 1.3 + 0.25 * (top + half)), layout="constrained")
    axes = figure.add_subplot(
        xlim=(1, count), ylim=(top + half, 0), yticks=[], xticks=range(1, count + 1)
    )
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.set_title(f"Mean rank (critical difference {gap:.2f})")
    for place, (rank, index) in enumerate(zip(ranks, order, strict=True)):
        left = place < half
        edge, depth = (1, top + place) if left else (count, top + count - 1 - place)
        axes.plot(
            [rank, rank, edge], [0, depth + 0.3, depth + 0.3], color=GREY, lw=1, clip_on=False
        )
        name = f" {across.arms[index]} ({rank:.2f}) "
        axes.text(edge, depth + 0.3, name, ha="right" if left else "left", va="center")
    for number, (first, last) in enumerate(bars, 1):
        axes.plot(ranks[[first, last]], [0.6 * number] * 2, "k", lw=3, clip_on=False)
    return figure
