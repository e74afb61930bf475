"""`model.json`: all that a folder of weights says about itself. It names no file and no patient."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat

from ..datamodules.cache import file_digest
from ..datamodules.cohort import Cohort
from ..datamodules.folds import Fold

FORMAT = 1
"""The version of the model folder's format."""
FILE = "model.json"


class Preprocessing(BaseModel, frozen=True, allow_inf_nan=False):
    """How scans were read. What is then done to a slice follows from the settings."""

    window_width: PositiveFloat
    window_level: float
    slices: NonNegativeInt
    """How many slices with lung stand for a scan; 0 for all that it has."""


class TrainingData(BaseModel, frozen=True):
    """What a model has learnt from."""

    name: str
    origin: Literal["public", "phantom", "user"]
    digest: str
    slices: int
    positive_slices: int
    patients: int
    sites: list[str]
    credits: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, cohort: Cohort, fold: Fold) -> Self:
        slices = cohort.slices.iloc[fold.train]
        return cls(
            name=cohort.name,
            origin=cohort.origin,
            digest=cohort.digest(fold.train),
            slices=len(slices),
            positive_slices=int(slices["label"].sum()),
            patients=slices["patient"].nunique(),
            sites=sorted(set(slices["site"])),
            credits=cohort.credits,
            notes=cohort.notes,
        )


class Provenance(BaseModel, frozen=True):
    """How training was asked for."""

    suite: str
    budget: str
    seed: int
    pretraining: str | None
    weights: str | None
    """The digest of the pretrained weights."""
    hardware: str
    versions: dict[str, str]


class Planned(BaseModel, frozen=True):
    """What is known of a model before it is fitted."""

    format: int = FORMAT
    method: str
    title: str
    model: str
    settings: dict[str, Any]
    preprocessing: Preprocessing
    threshold: float = Field(ge=0, le=1)
    precision: Literal["fp32", "bf16"]
    """In which it was trained, and so scores."""
    provenance: Provenance


class Card(Planned, frozen=True):
    """A fitted model."""

    data: TrainingData
    files: dict[str, str]
    """The digest of each other file in the folder."""
    test_card: list[float]
    """For a user's own code, its scores on `HeldCohort.test_card`."""


def write_card(planned: Planned, data: TrainingData, test_card: list[float], folder: Path) -> None:
    files = {file.name: file_digest(file) for file in sorted(folder.iterdir()) if file.name != FILE}
    card = Card(**dict(planned), data=data, files=files, test_card=test_card)
    (folder / FILE).write_text(card.model_dump_json(indent=1), encoding="utf-8")
