"""`covbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

app = Typer()


@app.command()
def report(run: Annotated[Path, Argument(help="A run folder.")]) -> None:
    """Rebuild a run's tables and leaderboard from its saved trials."""
    from .. import reporting, terminal

    terminal.show_outcome(reporting.report(run))
