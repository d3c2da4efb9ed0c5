"""python -m bench.report"""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.command import make_console, run_command


def main(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Study folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For several studies.")] = Path("ranks"),
) -> None:
    """Rebuild a study's tables and report.html, without its images and without training. Given
    several studies, rank their arms across the data sets."""
    from bench.cli.terminal import show_ranks, show_results
    from bench.record.folder import Record
    from bench.results.across import rank_across
    from bench.results.page.across import write_ranks
    from bench.results.summary import rebuild

    records = list(map(Record, folders))
    if len(records) > 1:
        write_ranks(across := rank_across(records), out)
        show_ranks(make_console(), records, across, out)
    else:
        show_results(make_console(), rebuild(records[0]))


if __name__ == "__main__":
    run_command(main)
