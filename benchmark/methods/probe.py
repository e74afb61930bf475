"""Logistic regression on the features of a frozen backbone."""

from pathlib import Path
from typing import Any

from pydantic import PositiveFloat
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...lightning_modules.frozen import FrozenBackbone
from ...lightning_modules.weights import Backbone, imagenet_file, pretrained_on
from .frozen import FrozenFeatures, FrozenSettings


class Settings(FrozenSettings, frozen=True):
    """`cost` is scikit-learn's C: a lower one keeps the weights smaller."""

    backbone: Backbone = "densenet121.tv_in1k"
    cost: PositiveFloat = 0.01


class LinearProbe(FrozenFeatures[Settings]):
    """The model `linear-probe`."""

    settings_type = Settings

    def frozen(self, pretrained: bool) -> FrozenBackbone:
        return FrozenBackbone(self.settings.backbone, pretrained, self.settings.pixels)

    def build(self, seed: int) -> Any:
        linear = LogisticRegression(C=self.settings.cost, max_iter=1000)
        return make_pipeline(StandardScaler(), linear)

    @property
    def pretraining(self) -> str | None:
        return None if self.settings.weights == "none" else pretrained_on(self.settings.backbone)

    def weights_files(self, download: bool) -> list[Path]:
        return [imagenet_file(self.settings.backbone, download)] if self.pretraining else []
