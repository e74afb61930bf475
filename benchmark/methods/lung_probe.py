"""Our own recipe: ridge regression on the last stages of frozen backbones that see the lungs."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...datamodules.cohort import Cohort
from ...datamodules.folds import Fold
from ...datamodules.framing import Framing
from ...datamodules.lung_view import LungFraming
from ...lightning_modules.frozen import FrozenStages
from ...lightning_modules.weights import Backbone, imagenet_file, pretrained_on
from ..errors import InputError
from ..record import Fitted
from .frozen import FrozenFeatures, FrozenSettings

VIEWS = {"whole": Framing, "lungs": LungFraming}


class Settings(FrozenSettings, frozen=True):
    """The defaults did best on COVID-CT's training and validation patients."""

    backbones: tuple[Backbone, ...] = Field(
        default=("densenet121.tv_in1k", "convnext_tiny.fb_in22k"), min_length=1
    )
    views: tuple[Literal["whole", "lungs"], ...] = Field(default=("whole", "lungs"), min_length=1)
    penalty: PositiveFloat = 0.1
    """The ridge's alpha, for each standardised feature."""


class LungProbe(FrozenFeatures[Settings]):
    """The model `lung-probe`."""

    settings_type = Settings

    def frozen(self, pretrained: bool) -> FrozenStages:
        return FrozenStages(self.settings.backbones, pretrained, self.settings.pixels)

    @property
    def framings(self) -> list[Framing]:
        return [VIEWS[view](self.settings.pixels) for view in self.settings.views]

    def build(self, seed: int) -> Any:
        network: Any = self.network
        alpha = self.settings.penalty * network.width * len(self.framings)
        return make_pipeline(StandardScaler(), RidgeClassifier(alpha))

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        return super().fit(cohort, _with_validation(fold), seed)

    def keep(self, folder: Path, cohort: Cohort, fold: Fold) -> None:
        super().keep(folder, cohort, _with_validation(fold))

    def check(self) -> None:
        backbones, pixels = self.settings.backbones, self.settings.pixels
        for name in set(backbones) - set(Settings().backbones):
            try:
                FrozenStages([name], False, pixels)(torch.zeros(1, 1, pixels, pixels))
            except Exception as error:  # Each architecture has errors of its own.
                cause = f"{name} gives no three stages at {pixels} px ({error})"
                raise InputError(f"{cause}. Name another of timm's backbones.") from error

    @property
    def pretraining(self) -> str | None:
        sources = dict.fromkeys(map(pretrained_on, self.settings.backbones))
        return None if self.settings.weights == "none" else " and ".join(sources)

    def weights_files(self, download: bool) -> list[Path]:
        names = self.settings.backbones if self.pretraining else ()
        return [imagenet_file(name, download) for name in names]


def _with_validation(fold: Fold) -> Fold:
    """Nothing is left to choose, so the validation slices are learnt from too."""
    return replace(fold, train=np.union1d(fold.train, fold.val))
