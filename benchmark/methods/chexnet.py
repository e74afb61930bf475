"""A fine-tuned backbone: the CheXNet transfer paper's method, and a rival in the seven-layer's."""

from pathlib import Path
from typing import TypeVar

from ...datamodules.base import DataSettings
from ...datamodules.chexnet import CheXNetData, CheXNetDataModule
from ...datamodules.seven_layer import SevenLayerData, SevenLayerDataModule
from ...lightning_modules.chexnet.module import CheXNetSettings, CheXNetTransfer
from .lightning import LightningMethod, Pace


class FineTuning(CheXNetSettings, DataSettings, frozen=True):
    """Those of the module, and those that all data has."""


class CheXNetFineTuning(CheXNetData, FineTuning, frozen=True):
    """On flipped slices."""


class SevenLayerFineTuning(SevenLayerData, FineTuning, frozen=True):
    """On the seven-layer paper's preprocessing and DA-14."""


Settings = TypeVar("Settings", bound=FineTuning)


class FineTuned(LightningMethod[Settings]):
    """Trains every layer of a backbone under a new head."""

    form: str | None = None
    """The form that the ChestX-ray14 file turned out to have."""

    def build(self, settings: Settings) -> CheXNetTransfer:
        return CheXNetTransfer(settings)

    def pace(self, sites: int) -> Pace:
        return Pace(cpu=0.06 + 1e-6 * self.settings.batch_size * self.settings.pixels**2, cuda=0.06)

    @property
    def pretraining(self) -> str | None:
        x_ray = f"ChestX-ray14 ({self.form})" if self.form else "ChestX-ray14"
        return {"chestxray14": x_ray, "imagenet": "ImageNet"}.get(self.settings.weights)

    def weights_files(self, download: bool) -> list[Path]:
        path = self.settings.weights_file(download)
        if self.settings.weights == "chestxray14":
            self.form = self.build(self.settings).form
        return [path] if path else []


class CheXNet(FineTuned[CheXNetFineTuning]):
    """The model `chexnet`."""

    settings_type = CheXNetFineTuning
    datamodule_type = CheXNetDataModule


class SevenLayerBackbone(FineTuned[SevenLayerFineTuning]):
    """The model `seven-layer-backbone`. It sees the very batches that the seven-layer CNN sees."""

    settings_type = SevenLayerFineTuning
    datamodule_type = SevenLayerDataModule
