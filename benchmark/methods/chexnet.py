"""A fine-tuned backbone, as in the CheXNet transfer paper."""

from pathlib import Path

from ...datamodules.chexnet import CheXNetData, CheXNetDataModule
from ...lightning_modules.chexnet.module import CheXNetSettings, CheXNetTransfer
from .lightning import LightningMethod, Pace


class Settings(CheXNetSettings, CheXNetData, frozen=True):
    """Those of the module and of its data."""


class CheXNet(LightningMethod[Settings]):
    """The model `chexnet`."""

    settings_type = Settings
    datamodule_type = CheXNetDataModule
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

    def weights_file(self, download: bool) -> Path | None:
        path = self.settings.weights_file(download)
        if self.settings.weights == "chestxray14":
            self.form = self.build(self.settings).form
        return path
