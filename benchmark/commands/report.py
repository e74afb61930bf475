"""`covbench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

app = Typer()


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="A run folder, or several.")],
    out: Annotated[
        Path | None, Option(help="The folder to merge them into. They are left as they are.")
    ] = None,
    wandb: Annotated[bool, Option("--wandb", help="Log to Weights & Biases.")] = False,
) -> None:
    """Rebuild a run's tables and leaderboard from its saved trials, or merge several runs."""
    from .. import reporting, terminal
    from ..wandb_logging import log_to_wandb

    outcome = reporting.report(*runs, out=out)
    terminal.show_outcome(outcome)
    if wandb and (failure := log_to_wandb(outcome)):
        echo(failure, err=True)
