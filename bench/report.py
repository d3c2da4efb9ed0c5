"""python -m bench.report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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


def main(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study folder.")]) -> None:
    """Rebuild a study's tables and report.html, without its images and without training."""
    from bench.record import Record
    from bench.terminal import show_results

    show_results(make_console(), rebuild(Record(folder)))


if __name__ == "__main__":
    run_command(main)
