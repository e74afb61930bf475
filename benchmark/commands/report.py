"""`covbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer()


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="A run folder, or several.")],
    out: Annotated[
        Path | None, Option(help="The folder to merge them into. They are left as they are.")
    ] = None,
) -> None:
    """Rebuild a run's tables and leaderboard from its saved trials, or merge several runs."""
    from .. import reporting, terminal

    terminal.show_outcome(reporting.report(*runs, out=out))
