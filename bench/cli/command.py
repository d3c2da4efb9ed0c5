"""What every command has in common. Importing this is quick."""

import signal
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, get_annotations
from typing import Any

import typer
from pydantic import BaseModel
from rich.console import Console

from bench.cluster.environment import prepare_process
from wtban.data.options import REPEATABLE
from wtban.errors import InputError


def make_console(quiet: bool = False) -> Console:
    """It prints users' text as it is."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


def taking(options: type[BaseModel]) -> Callable[[Any], Any]:
    """Gives a command an option for each field. Values stay text, for the model to read."""
    parameters = []
    for model in options.__mro__:  # the most general options come first
        for name in (name for name in get_annotations(model) if name in options.model_fields):
            field = options.model_fields[name]
            default = f" Default: {field.default}." * bool(
                field.title and field.default is not None
            )
            option = typer.Option(
                None, metavar=field.title or None, help=f"{field.description}{default}"
            )
            kind: Any = str | None if field.title else bool | None
            kind = list[str] | None if REPEATABLE in field.metadata else kind
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)
            )

    def declare(main: Any) -> Any:
        main.__signature__, main.__annotations__ = Signature(parameters), {}
        return main

    return declare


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
