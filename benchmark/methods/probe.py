"""Logistic regression on the features of a frozen backbone."""

import timeit
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.torch
import torch
import xxhash
from filelock import FileLock
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveFloat
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...datamodules import cache
from ...datamodules.base import EVALUATION_PIXELS
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.framing import Framing
from ...datamodules.held import HeldCohort
from ...lightning_modules.frozen import FrozenBackbone
from ...lightning_modules.weights import Backbone, imagenet_file, pretrained_on
from ..fingerprint import code_digest, library_versions
from ..record import Fitted
from .base import Prediction
from .scikit import ScikitMethod

FILE = "backbone.safetensors"


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """`cost` is scikit-learn's C: a lower one keeps the weights smaller."""

    backbone: Backbone = "densenet121.tv_in1k"
    weights: Literal["imagenet", "none"] = "imagenet"
    pixels: int = Field(default=224, ge=32, le=2048)
    cost: PositiveFloat = 0.01


class LinearProbe(ScikitMethod[Settings]):
    """The model `linear-probe`. A cohort's features are computed once, for every trial."""

    settings_type = Settings

    def build(self, seed: int) -> Any:
        linear = LogisticRegression(C=self.settings.cost, max_iter=1000)
        return make_pipeline(StandardScaler(), linear)

    def parameters(self) -> int:
        frozen = sum(parameter.numel() for parameter in self.network.parameters())
        return frozen + int(self.estimator[-1].coef_.size) + 1

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        settings, weights = self.settings, self.weights_file(True)
        self.network, self.digest = _shared(settings.backbone, weights, settings.pixels)
        return super().fit(cohort, fold, seed)

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        features = self.features(cohort, rows)
        return Prediction(self.scores(features), features)

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        if isinstance(cohort, HeldCohort):
            return self._extract(cohort.pixels(Framing(self.settings.pixels))[rows])
        key = cache.digest(
            cohort.slices["digest"].tolist(),
            [self.settings.backbone, self.digest, self.settings.pixels, self.runtime],
            [library_versions(), code_digest(LinearProbe)],
        )
        path = cache.folder("features") / f"{key}.npy"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                with cache.replacing(path) as scratch:
                    np.save(scratch, self._extract(cohort.pixels(Framing(self.settings.pixels))))
        return np.load(path, mmap_mode="r")[rows]

    def uncached_seconds(self, cohort: Cohort, rows: Rows) -> float:
        pixels = cohort.pixels(Framing(self.settings.pixels))[rows]
        clock = self.runtime.clock
        return min(timeit.repeat(lambda: self._extract(pixels), timer=clock, number=1, repeat=2))

    def _extract(self, pixels: cache.Pixels) -> NDArray[np.float32]:
        device = self.runtime.device
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        size, features = max(1, EVALUATION_PIXELS // self.settings.pixels**2), []
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, self.runtime.bf16):
            for start in range(0, len(pixels), size):
                grey = torch.tensor(pixels[start : start + size], device=device)
                features.append(self.network(grey.unsqueeze(1) / 255).cpu())
        return torch.cat(features).numpy()

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / FILE).write_bytes(_as_bytes(self.network))

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.network = FrozenBackbone(self.settings.backbone, False, self.settings.pixels)
        self.network.load_state_dict(safetensors.torch.load_file(folder / FILE))
        self.digest = cache.file_digest(folder / FILE)

    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        a_slice = 1e-3 if self.runtime.device == "cuda" else 6e-7 * self.settings.pixels**2
        return 0.3 + a_slice * len(fold.test)

    @property
    def pretraining(self) -> str | None:
        return None if self.settings.weights == "none" else pretrained_on(self.settings.backbone)

    def weights_file(self, download: bool) -> Path | None:
        return imagenet_file(self.settings.backbone, download) if self.pretraining else None


@lru_cache(maxsize=1)
def _shared(backbone: str, weights: Path | None, pixels: int) -> tuple[FrozenBackbone, str]:
    """Return a backbone with the digest of its weights. Nothing changes it, so folds share it."""
    network = FrozenBackbone(backbone, weights is not None, pixels)
    return network, xxhash.xxh3_128_hexdigest(_as_bytes(network))


def _as_bytes(network: FrozenBackbone) -> bytes:
    tensors = network.state_dict().items()
    return safetensors.torch.save({name: value.contiguous() for name, value in tensors})
