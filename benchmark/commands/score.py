"""`covbench score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

app = Typer()


@app.command()
def score(
    run: Annotated[Path, Argument(help="A run folder.")],
    predictions: Annotated[Path, Argument(help="The test rows of its folds.csv, with a `score`.")],
    name: Annotated[str, Option(help="What to call the method.")],
    pretraining: Annotated[str, Option(help="What it was pretrained on, or `none`.")] = "unknown",
) -> None:
    """Add predictions from any framework to a run's leaderboard."""
    from .. import submissions, terminal

    outcome = submissions.score(run, predictions, name=name, pretraining=pretraining)
    terminal.show_outcome(outcome)
    for board in outcome.manifest.boards:
        if name.strip() not in board.rows:
            reason = "it ranks boxes" if board.protocol == "transfer" else "it has no scores for it"
            echo(f"{name} is not on the board of {board.suite} on {board.dataset}: {reason}.")
