"""Matplotlib figures as self-contained images."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wtban.caches import redirect_matplotlib

redirect_matplotlib()

import matplotlib  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.rcsetup import cycler  # noqa: E402
from matplotlib.ticker import PercentFormatter, StrMethodFormatter  # noqa: E402

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
COLOURS += ["#882255", "#999933", "#332288", "#44aa99", "#aa4499", "#661100"]  # and Paul Tol's
GREY = "#777777"
COLUMNS = 3
STYLE: Any = {
    "text.parse_math": False,  # a class may have dollar signs in its name
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.edgecolor": "#dddddd",
    "svg.hashsalt": "wtban",
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def panels(count: int, height: float = 3.1) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes, in rows of three."""
    rows, columns = -(-count // COLUMNS), min(count, COLUMNS)
    figure = Figure(figsize=(10 if count > 1 else 5.5, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def percent(axis: Any) -> None:
    axis.set_major_formatter(PercentFormatter(1))


def logarithmic(axes: Any, which: str) -> None:
    """Matplotlib's own log labels need the maths parser."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    low, high = axis.get_view_interval()
    labelled = "25" if high < 30 * low else ""  # leading digits, where powers of ten are too few
    axis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in labelled else "")


def data_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
