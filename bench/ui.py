"""python -m bench.ui"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.command import make_console, run_command
from bench.tracking.uri import DEFAULT_URI


def main(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A study folder. Default: the latest study."),
    ] = None,
    tracking_uri: Annotated[str, typer.Option(metavar="URI")] = DEFAULT_URI,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0: any free one.")] = 0,
) -> None:
    """Serve MLflow on this machine only, and print a link to a study's trials, best first."""
    from bench.tracking.leaderboard import serve

    serve(folder, tracking_uri, port, make_console())


if __name__ == "__main__":
    run_command(main)
