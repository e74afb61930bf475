"""The seven-layer paper's classical rivals, on wavelet entropies. Their sizes are ours."""

import timeit
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import pywt
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...datamodules import cache
from ...datamodules.cache import Pixels
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.framing import Framing
from ...lightning_modules.seven_layer.bats import Array
from ...lightning_modules.seven_layer.entropies import wavelet_entropies
from ...lightning_modules.seven_layer.machines import (
    BatMachine,
    KernelMachine,
    Machine,
    RadialBasisNetwork,
)
from ..record import Fitted
from .scikit import ScikitMethod, described, thinned


class WaveletSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The seven-layer CNN's preprocessing, then the transform."""

    pixels: int = Field(default=256, ge=32, le=2048)
    crop: float = Field(default=0, ge=0, lt=0.5)
    wavelet: str = "haar"
    levels: int = Field(default=3, ge=1, le=5)

    @field_validator("wavelet")
    @classmethod
    def _is_discrete(cls, wavelet: str) -> str:
        if wavelet not in pywt.wavelist(kind="discrete"):
            raise ValueError("should be a discrete wavelet of PyWavelets, such as haar or db4")
        return wavelet


class RBFNNSettings(WaveletSettings, frozen=True):
    """`units` is the size of the hidden layer."""

    units: PositiveInt = 20


class KELMSettings(WaveletSettings, frozen=True):
    """A lower `cost` keeps the output weights smaller."""

    cost: PositiveFloat = 10
    most_slices: int = Field(default=5000, ge=100)


class ELMBASettings(RBFNNSettings, frozen=True):
    """With no rounds, this is the best of `bats` plain extreme learning machines."""

    bats: PositiveInt = 20
    rounds: NonNegativeInt = 50


Settings = TypeVar("Settings", bound=WaveletSettings)


@dataclass(frozen=True)
class _Entropies:
    """Describes a slice. Equal ones share their results, across folds and methods."""

    framing: Framing
    wavelet: str
    levels: int

    def __call__(self, picture: Pixels) -> Array:
        return wavelet_entropies(self.framing.apply(picture), self.wavelet, self.levels)


class OnEntropies(ScikitMethod[Settings]):
    """A machine on standardised entropies."""

    trusted: ClassVar[list[str]] = [
        f"{kind.__module__}.{kind.__name__}"
        for kind in (RadialBasisNetwork, KernelMachine, BatMachine)
    ]

    @abstractmethod
    def machine(self, seed: int) -> Machine:
        """Return an unfitted machine."""

    def build(self, seed: int) -> Any:
        return make_pipeline(StandardScaler(), self.machine(seed))

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return described(cohort, rows, self._entropies())

    def uncached_seconds(self, cohort: Cohort, rows: Rows) -> float:
        slices = [cache.load(name) for name in cohort.slices["digest"].iloc[rows]]
        return timeit.timeit(lambda: list(map(self._entropies(), slices)), number=1)

    def _entropies(self) -> _Entropies:
        settings = self.settings
        framing = Framing(settings.pixels, settings.crop, stretch=True)
        return _Entropies(framing, settings.wavelet, settings.levels)

    def parameters(self) -> int:
        machine: Machine = self.estimator[-1]
        return machine.hidden_.size + machine.output_.size


class RBFNN(OnEntropies[RBFNNSettings]):
    """The model `rbfnn`."""

    settings_type = RBFNNSettings

    def machine(self, seed: int) -> Machine:
        return RadialBasisNetwork(self.settings.units, seed)


class KELM(OnEntropies[KELMSettings]):
    """The model `k-elm`."""

    settings_type = KELMSettings

    def machine(self, seed: int) -> Machine:
        return KernelMachine(self.settings.cost)

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        return super().fit(cohort, thinned(cohort, fold, self.settings.most_slices, seed), seed)


class ELMBA(OnEntropies[ELMBASettings]):
    """The model `elm-ba`."""

    settings_type = ELMBASettings

    def machine(self, seed: int) -> Machine:
        return BatMachine(self.settings.units, self.settings.bats, self.settings.rounds, seed)

    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        return 4e-7 * self.settings.bats * self.settings.rounds * len(fold.train) + 0.05
