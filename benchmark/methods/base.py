"""The interface between the runner and a method."""

import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.held import HeldCohort
from ..card import Planned, TrainingData, write_card
from ..checkpoints import Checkpoints
from ..record import Fitted

Settings = TypeVar("Settings", bound=BaseModel)


class Runtime(NamedTuple):
    """The parts of the hardware's set-up that change results."""

    device: Literal["cpu", "cuda"] = "cpu"
    bf16: bool = False
    threads: int = 1

    def clock(self) -> float:
        """Return seconds. One thread's own processor time leaves out what else the machine runs."""
        alone = self.device == "cpu" and self.threads == 1
        return time.thread_time() if alone else time.perf_counter()


class Prediction(NamedTuple):
    """A method's outputs for N slices, in the order asked for."""

    scores: NDArray[np.float64]
    """(N,), from 0 to 1; COVID-19 from 0.5."""
    features: NDArray[np.float32] | None = None
    """(N, D), for the A-distance; None where sites share no feature space."""
    boxes: list[NDArray[np.float32]] | None = None
    """From a detector, (detections, 5) for each slice: corners as shares of it, and a score."""


class Method(ABC, Generic[Settings]):
    """Typed settings, and how to fit and apply them. Picklable until it is fitted."""

    settings_type: ClassVar[type[BaseModel]]
    checkpoints: Checkpoints | None = None
    """Given by the trial, for a `fit` that takes long."""
    runs_own_code: ClassVar[bool] = False
    """Whether it is a user's code, which brings its own pretrained weights if it has any."""
    planned: Planned | None = None
    """What a run or `train` knows of it, for its model folder."""

    def __init__(self, settings: Settings, runtime: Runtime) -> None:
        self.settings, self.runtime = settings, runtime

    @abstractmethod
    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        """Learn from the fold's training rows."""

    @abstractmethod
    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        """Score slices of any cohort."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what `fit` learnt into an existing folder."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Take up what `save` wrote under the same settings."""

    @abstractmethod
    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        """Guess how long a trial takes."""

    def check(self) -> None:
        """Raise `InputError` for what would make every trial fail."""

    def keep(self, folder: Path, cohort: Cohort, fold: Fold) -> None:
        """Make an existing folder the model folder of what `fit` learnt from this fold."""
        self.save(folder)
        if self.planned:
            scores = self.test_card_scores().tolist() if self.runs_own_code else []
            write_card(self.planned, TrainingData.of(cohort, fold), scores, folder)

    def test_card_scores(self, site: str = "") -> NDArray[np.float64]:
        patterns = HeldCohort.test_card(site)
        return self.predict(patterns, np.arange(len(patterns))).scores

    def uncached_seconds(self, cohort: Cohort, rows: Rows) -> float:
        """Time the work on these slices that a cache spares `predict`, but a new scan needs."""
        return 0

    @property
    def adapts(self) -> bool:
        """Whether `fit` reads the unlabelled rows. If not, folds that differ there share a fit."""
        return False

    @property
    def pretraining(self) -> str | None:
        """What the weights were trained on before `fit`."""
        return None

    def weights_files(self, download: bool) -> list[Path]:
        """Fetch and check the pretrained weights, or raise `WeightsError`."""
        return []
