"""What a paper reports and claims, as its suite file states it."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from .metrics import METRICS


def _known(metric: str) -> str:
    if metric not in METRICS:
        raise ValueError(f"should be one of {', '.join(METRICS)}")
    return metric


MetricName = Annotated[str, AfterValidator(_known)]


class Figures(BaseModel, frozen=True, extra="forbid"):
    """A table of a paper."""

    source: str
    note: str = ""
    """What must be said wherever these figures are shown."""
    methods: dict[str, dict[MetricName, float]]

    @property
    def metrics(self) -> list[str]:
        return list({name: None for values in self.methods.values() for name in values})


class Claim(BaseModel, frozen=True, extra="forbid"):
    """That a method does better on each of these metrics than each of its rivals."""

    text: str
    source: str
    metrics: tuple[MetricName, ...] = Field(min_length=1)
    method: str
    rivals: tuple[str, ...] = Field(min_length=1)
    site: str = "all"
    """A site's name, `all` for the sites pooled, or `each`."""
    margin: float = Field(default=0, ge=0)
    """The lead that is claimed, where the paper gives one."""


class Paper(BaseModel, frozen=True, extra="forbid"):
    """Shown beside a board's results, and never mixed with them."""

    datasets: tuple[str, ...] = ()
    """The boards whose data is the paper's own."""
    figures: tuple[Figures, ...] = ()
    claims: tuple[Claim, ...] = ()

    @property
    def methods(self) -> set[str]:
        claimed = {name for claim in self.claims for name in (claim.method, *claim.rivals)}
        return claimed | {name for table in self.figures for name in table.methods}
