"""The options by which commands are told how to read a user's data."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .errors import InputError
from .request import Request

if TYPE_CHECKING:
    from ..datamodules.readers.options import Options

Cohorts = Annotated[
    list[Path] | None, Option(help="A folder, zip or manifest; repeatable. Else the phantom.")
]
Labels = Annotated[
    Path | None, Option(help="A sheet of diagnoses by PatientID, accession number or folder name.")
]
Positive = Annotated[list[str] | None, Option(help="A label that means COVID-19; repeatable.")]
Negative = Annotated[list[str] | None, Option(help="A label that does not; repeatable.")]
Window = Annotated[
    tuple[float, float] | None,
    Option(metavar="WIDTH LEVEL", help="In Hounsfield units.", show_default="1500 -500"),
]
Slices = Annotated[
    int | None,
    Option(min=0, help="Slices to take from a scan with one label; 0 for all.", show_default="32"),
]


def reading_options(
    labels: Labels,
    positive: Sequence[str] | None,
    negative: Sequence[str] | None,
    window: Window,
    slices: Slices,
) -> "Options":
    from ..datamodules.readers.options import Options
    from ..datamodules.window import Window as CTWindow

    chosen = CTWindow(*map(float, window or CTWindow()))
    if not (1 <= chosen.width <= 10_000 and abs(chosen.level) <= 5000):
        raise InputError(
            f"--window {chosen.width:g} {chosen.level:g} is no CT window. "
            "Give the width, then the level, as in --window 1500 -500."
        )
    return Options(
        labels=labels,
        positive=positive or (),
        negative=negative or (),
        window=chosen,
        slices=Options.slices if slices is None else slices,
    )


def options_of(request: Request, labels: Path | None) -> "Options":
    """Return how a request reads scans that have this sheet."""
    return reading_options(
        labels, request.positive, request.negative, request.window, request.slices
    )
