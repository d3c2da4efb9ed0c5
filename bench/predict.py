"""python -m bench.predict"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.command import make_console, run_command
from bench.study.options import Options, read_options

FIELDS = Options.model_fields


def main(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder, or its model/.")],
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Images, folders of them, manifests, or tables."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("predictions.csv"),
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help=FIELDS["images"].description)
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help=FIELDS["where"].description)
    ] = None,
) -> None:
    """Apply a study's winner to new data. What is labelled, by its folder or in a column, is also
    scored. Training data, and inputs that are unlike it, are marked."""
    from bench.prediction.command import predict_files

    predict_files(
        folder, paths, out, make_console(), read_options({"images": images, "where": where})
    )


if __name__ == "__main__":
    run_command(main)
