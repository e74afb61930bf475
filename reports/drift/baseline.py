"""What a baseline file holds: names, digests and scores, but no path and no patient."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    PositiveInt,
    field_validator,
    model_validator,
)
from scipy import special

from ..metrics import METRICS

FORMAT = 1
"""The version of the baseline's format."""
FALSE_ALARMS = 1e-4
"""A metric's chance of one, if seeds scatter normally. From 20 seeds this makes 5 SD."""
FLOOR = 0.02
"""The least tolerance. Even a method without a seed may differ a little on another processor."""
SINGLE_RUN = 0.15
"""The tolerance where the spread is unknown."""


class Strict(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """People edit these files, and a misspelt key must not switch a check off."""


class Expected(Strict, frozen=True):
    """A metric of a method, over the baseline's seeds."""

    mean: float
    sd: NonNegativeFloat | None = None
    tolerance: NonNegativeFloat | Literal["auto"] = "auto"
    """A number is the user's, and outlives `--update`."""

    def allowed(self, seeds: int) -> float:
        """Return how far a fresh seed may lie from the mean."""
        if self.tolerance != "auto":
            return self.tolerance
        if self.sd is None or seeds < 2:
            return SINGLE_RUN
        predicted = -special.stdtrit(seeds - 1, FALSE_ALARMS / 2) * (1 + 1 / seeds) ** 0.5
        # From two or three seeds that is hundreds of SDs, which would let anything pass.
        return float(max(FLOOR, min(predicted * self.sd, max(SINGLE_RUN, 5 * self.sd))))


class Conditions(Strict, frozen=True):
    """What a board's scores depend on, apart from the code under test and its seed."""

    suite: str
    dataset: str
    split: str
    budget: str
    protocol: str
    level: str
    repeats: PositiveInt
    folds: PositiveInt
    data_digest: str
    folds_digest: str

    @property
    def name(self) -> str:
        return f"{self.suite} on {self.dataset}, split {self.split}"

    def differences(self, other: "Conditions") -> dict[str, str]:
        """Say how this differs from `other`, by field."""
        return {
            field: f"{field} is {getattr(self, field)}, not {getattr(other, field)}"
            for field in Conditions.model_fields
            if getattr(self, field) != getattr(other, field)
        }


class Gated(Conditions, frozen=True):
    """A board with the scores expected on it."""

    seeds: PositiveInt
    methods: dict[str, Annotated[dict[str, Expected], Field(min_length=1)]] = Field(min_length=1)
    """By method, then by metric."""

    @field_validator("methods")
    @classmethod
    def _sensible(cls, methods: dict[str, dict[str, Expected]]) -> dict[str, dict[str, Expected]]:
        for method, by_metric in methods.items():
            for name, expected in by_metric.items():
                if name not in METRICS:
                    raise ValueError(f'{method}: "{name}" is none of {", ".join(METRICS)}')
                span = METRICS[name].high - METRICS[name].low
                if expected.tolerance != "auto" and expected.tolerance > span:
                    raise ValueError(
                        f"{method}: {name} cannot change by {expected.tolerance:g}. "
                        "Give a fraction, such as 0.05 for five points"
                    )
        return methods


class Tolerance(NamedTuple):
    """A user's tolerance for a metric of one method or, with no method, of all."""

    method: str
    metric: str
    value: float | Literal["auto"]


def chosen(tolerances: Sequence[Tolerance], method: str) -> dict[str, float | Literal["auto"]]:
    """Return a method's tolerances by metric. One addressed to it by name wins."""
    ordered = sorted(tolerances, key=lambda tolerance: bool(tolerance.method))
    return {each.metric: each.value for each in ordered if each.method in ("", method)}


class Baseline(Strict, frozen=True):
    """The scores that later runs are held to."""

    format: PositiveInt
    boards: list[Gated] = Field(min_length=1)

    @model_validator(mode="after")
    def _each_board_once(self) -> Self:
        if len({board.name for board in self.boards}) < len(self.boards):
            raise ValueError("a board is listed twice. Delete one")
        return self

    def with_tolerances(self, tolerances: Sequence[Tolerance]) -> Self:
        document = self.model_dump()
        for board in document["boards"]:
            for method, by_metric in board["methods"].items():
                for metric, value in chosen(tolerances, method).items():
                    if metric in by_metric:
                        by_metric[metric]["tolerance"] = value
        return self.model_validate(document)
