"""`--wandb`."""

from ..reports.breakdown import by_fold
from ..reports.panels import board_slugs
from ..reports.tracking import Appearance, log_methods
from .reporting import Outcome


def log_to_wandb(outcome: Outcome) -> str | None:
    """Log every finished method of the run folder. Return what went wrong, if anything did."""
    try:
        methods = [
            (name, Appearance(board, slug, list(by_fold(outputs, board.level))))
            for board, slug in zip(
                outcome.manifest.boards, board_slugs(outcome.manifest), strict=True
            )
            for name, outputs in outcome.gathered(board).by_method().items()
        ]
        log_methods(methods, outcome.scores, outcome.manifest.budget, outcome.path)
    except Exception as error:  # Whatever it is, it must not cost the user a finished run.
        return (
            f"Logging to W&B failed: {error} ({type(error).__name__}). No result is lost. "
            "`covbench report RUN --wandb` tries again; WANDB_MODE=offline needs no network."
        )
    return None
