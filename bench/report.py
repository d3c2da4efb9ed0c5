"""python -m bench.report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from bench.cli.command import make_console, run_command

if TYPE_CHECKING:
    from bench.record.folder import Record


def compare(records: list["Record"], out: Path, console: Console) -> None:
    from bench.cli.terminal import show_table
    from bench.results.across import rank_across
    from bench.results.export import write_csv
    from bench.results.page.across import write_page

    across = rank_across(records)
    for name, table in across.tables.items():
        write_csv(table, out / f"{name}.csv")
    write_page(across, out / "ranks.html")
    for number, record in enumerate(records, 1):
        console.print(f"Study {number}: {record.folder}")
    show_table(console, "Mean ranks, and test balanced accuracy", across.tables["mean_ranks"])
    console.print("", *across.verdict, sep="\n", style="bold")
    console.print(f"\nIn {out}: ranks.html, mean_ranks.csv, nemenyi.csv")


def main(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Study folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For several studies.")] = Path("ranks"),
) -> None:
    """Rebuild a study's tables and report.html, without its images and without training. Given
    several studies, rank their arms across the data sets."""
    from bench.cli.terminal import show_results
    from bench.record.folder import Record
    from bench.results.summary import rebuild

    records = list(map(Record, folders))
    if len(records) > 1:
        compare(records, out, make_console())
    else:
        show_results(make_console(), rebuild(records[0]))


if __name__ == "__main__":
    run_command(main)
