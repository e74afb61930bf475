"""An estimator on the features of a network that is never trained."""

import timeit
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import safetensors.torch
import torch
import xxhash
from filelock import FileLock
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from torch import nn

from ...datamodules import cache
from ...datamodules.base import EVALUATION_PIXELS
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.framing import Framing
from ...datamodules.held import HeldCohort
from ..fingerprint import code_digest, library_versions
from ..record import Fitted
from .base import Prediction
from .scikit import ScikitMethod

FILE = "backbone.safetensors"


class FrozenSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What every frozen network has."""

    weights: Literal["imagenet", "none"] = "imagenet"
    pixels: int = Field(default=224, ge=32, le=2048)


Settings = TypeVar("Settings", bound=FrozenSettings)


class FrozenFeatures(ScikitMethod[Settings]):
    """A cohort's features are computed once, for every trial."""

    _latest: ClassVar[dict[str, tuple[nn.Module, str]]] = {}
    """The network last built, with its digest. Nothing changes it, so folds share it."""

    @abstractmethod
    def frozen(self, pretrained: bool) -> nn.Module:
        """Return the network, from slices (N, 1, pixels, pixels) to features (N, D)."""

    @property
    def framings(self) -> Sequence[Framing]:
        """The views of a slice, whose features are put side by side."""
        return [Framing(self.settings.pixels)]

    def parameters(self) -> int:
        frozen = sum(parameter.numel() for parameter in self.network.parameters())
        return frozen + int(self.estimator[-1].coef_.size) + 1

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        key = f"{type(self)} {self.settings!r} {self.weights_files(download=True)}"
        if key not in self._latest:
            self._latest.clear()
            network = self.frozen(self.settings.weights != "none")
            self._latest[key] = network, xxhash.xxh3_128_hexdigest(_as_bytes(network))
        self.network, self.digest = self._latest[key]
        return super().fit(cohort, fold, seed)

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        features = self.features(cohort, rows)
        return Prediction(self.scores(features), features)

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        if isinstance(cohort, HeldCohort):
            return self._extract(cohort, rows)
        key = cache.digest(
            cohort.slices["digest"].tolist(),
            [repr(self.framings), repr(self.network), self.digest, self.runtime],
            [library_versions(), code_digest(type(self))],
        )
        path = cache.folder("features") / f"{key}.npy"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with cache.replacing(path) as scratch:
                    np.save(scratch, self._extract(cohort, np.arange(len(cohort))))
        return np.load(path, mmap_mode="r")[rows]

    def uncached_seconds(self, cohort: Cohort, rows: Rows) -> float:
        timer = timeit.Timer(lambda: self._extract(cohort, rows), timer=self.runtime.clock)
        return min(timer.repeat(repeat=2, number=1))

    def _extract(self, cohort: Cohort, rows: Rows) -> NDArray[np.float32]:
        device, size = self.runtime.device, max(1, EVALUATION_PIXELS // self.settings.pixels**2)
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        views = []
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, self.runtime.bf16):
            for pixels in map(cohort.pixels, self.framings):
                batches = (
                    pixels[rows[start : start + size]] for start in range(0, len(rows), size)
                )
                greys = (torch.tensor(batch, device=device).unsqueeze(1) / 255 for batch in batches)
                views.append(torch.cat([self.network(grey).cpu() for grey in greys]))
        return torch.cat(views, dim=1).numpy()

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / FILE).write_bytes(_as_bytes(self.network))

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.network = self.frozen(pretrained=False)
        self.network.load_state_dict(safetensors.torch.load_file(folder / FILE))
        self.digest = cache.file_digest(folder / FILE)

    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        a_slice = 1e-3 if self.runtime.device == "cuda" else 6e-7 * self.settings.pixels**2
        return 0.3 + a_slice * len(fold.test) * len(self.framings)


def _as_bytes(network: nn.Module) -> bytes:
    tensors = network.state_dict().items()
    return safetensors.torch.save({name: value.contiguous() for name, value in tensors})
