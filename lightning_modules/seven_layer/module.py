"""The seven-layer CNN as a LightningModule."""

from typing import Any

from pydantic import Field, PositiveInt
from torch import Tensor

from ..base import TrainingSettings
from ..classifier import Classifier
from .network import SevenLayerNetwork
from .pooling import Pooling


class SevenLayerSettings(TrainingSettings, frozen=True):
    """The widths and the optimiser are ours: the paper does not give them."""

    pixels: int = Field(default=256, ge=32, le=2048)
    width: PositiveInt = 16
    pooling: Pooling = "stochastic"


class SevenLayerCNN(Classifier[SevenLayerSettings]):
    """Trains with `SevenLayerDataModule` at the same `pixels`."""

    def __init__(self, settings: SevenLayerSettings) -> None:
        super().__init__(settings)
        self.network = SevenLayerNetwork(settings.pixels, settings.width, settings.pooling)

    def forward(self, images: Tensor) -> Any:
        return self.network(images)
