"""What a finished trial leaves in `trials/`."""

from typing import NamedTuple

from pydantic import BaseModel, Field


class Fitted(BaseModel, frozen=True):
    """What training did."""

    steps: int = 0
    parameters: int = 0
    curve: list[float] = []
    """The mean loss over equal stretches of training."""
    earlier_seconds: float = Field(default=0, exclude=True)
    """Spent before the checkpoint that it went on from."""


class SiteGuess(NamedTuple):
    """A held-out guess between a slice's own site and another."""

    position: int
    """The slice's place in `probed_rows`."""
    other_site: str
    score: float
    """The probability given to its own site."""


class Tested(BaseModel, frozen=True):
    """Outputs on one fold, in the order of its test rows."""

    scores: list[float]
    boxes: list[list[list[float]]] | None = None
    site_guesses: list[SiteGuess] = []
    seconds: float


class Record(BaseModel, frozen=True):
    """All that is kept of a trial."""

    fitted: Fitted
    training_seconds: float
    tested: list[Tested]
