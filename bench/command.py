"""What every command has in common. Importing this is quick."""

import signal
import sys
from collections.abc import Callable

import typer
from rich.console import Console

from bench.startup import prepare_process
from wtban.errors import InputError


def make_console(quiet: bool = False) -> Console:
    """It prints users' text as it is."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


def run_command(main: Callable[..., None], on_interrupt: str = "Stopped.") -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare_process()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(main)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as stop:
        if stop.code in (130, signal.SIGTERM):  # Typer's code for Ctrl-C, and Ray's for SIGTERM
            print(f"\n{on_interrupt}", file=sys.stderr)
        raise
