"""python -m bench.report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from bench.command import make_console, run_command

if TYPE_CHECKING:
    from bench.record import Record
    from bench.results.summary import Results


def rebuild(record: "Record") -> "Results":
    """Write every file that derives from the record."""
    from bench.results.summary import summarise, write_card, write_tables

    results = summarise(record)
    write_tables(results)
    write_card(results)
    if not record.plan.replay:
        from bench.page.render import write_report

        write_report(results)
    return results


def compare(records: list["Record"], out: Path, console: Console) -> None:
    from bench.export import write_csv
    from bench.page.across import write_page
    from bench.results.across import rank_across
    from bench.terminal import show_table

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
    from bench.record import Record
    from bench.terminal import show_results

    records = list(map(Record, folders))
    if len(records) > 1:
        compare(records, out, make_console())
    else:
        show_results(make_console(), rebuild(records[0]))


if __name__ == "__main__":
    run_command(main)
