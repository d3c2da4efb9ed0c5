"""python -m bench.predict"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.command import make_console, run_command


def main(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder, or its model/.")],
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Images, folders of them, manifests, or tables."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("predictions.csv"),
) -> None:
    """Apply a study's winner to new data. What is labelled, by its folder or in a column, is also
    scored. Training data, and inputs that are unlike it, are marked."""
    from bench.prediction.command import predict_files

    predict_files(folder, paths, out, make_console())


if __name__ == "__main__":
    run_command(main)
