"""The `covbench` command."""

import atexit
import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from ..datamodules.errors import DataError
from . import commands
from .errors import InputError
from .process import collect_rarely

BAD_INPUT = 2

app = typer.Typer(
    help="Benchmark COVID-19 chest CT methods. For research, not for diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for found in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{found.name}").app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"covbench {metadata.version('covbench')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Take the options that come before a command."""


def main() -> None:
    """Run the command line. Expected errors end it with a message and no traceback."""
    collect_rarely()
    atexit.register(gc.freeze)  # Or a last pass over the libraries delays the exit by a second.
    try:
        app()
    except (InputError, DataError, OSError) as error:
        typer.secho(str(error), err=True, fg="red")
        sys.exit(BAD_INPUT)
