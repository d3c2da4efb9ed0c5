"""python -m bench.speed"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.command import make_console, run_command


def main(
    size: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=40, help="Images; repeatable. Default: 240, 2400, 24000."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Class folders, used at each size that they can fill."),
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="TEXT", help="Run only the rows whose names contain this.")
    ] = "",
    trials: Annotated[int, typer.Option(metavar="N", min=3, help="Trials in a study.")] = 60,
    seed: Annotated[int, typer.Option(metavar="N", min=0)] = 0,
) -> None:
    """Time wtban beside plain stock-library code, and print the ratios. All of it takes about
    50 minutes on two cores; let nothing else run meanwhile."""
    from bench.speed.suite import run_suite

    run_suite(size or [240, 2400, 24000], data, only, trials, seed, make_console())


if __name__ == "__main__":
    run_command(main)
