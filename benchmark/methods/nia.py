"""NIA-Network, and the Faster R-CNN that it extends."""

from pathlib import Path

from ...datamodules.domain_transfer import DomainTransferData, DomainTransferDataModule
from ...lightning_modules.nia.module import NIANetwork, NIASettings
from .lightning import LightningMethod, Pace


class Settings(NIASettings, DomainTransferData, frozen=True):
    """Those of the module and of its data."""


class NIA(LightningMethod[Settings]):
    """The model `nia`."""

    settings_type = Settings
    datamodule_type = DomainTransferDataModule

    def build(self, settings: Settings) -> NIANetwork:
        return NIANetwork(settings)

    def pace(self, sites: int) -> Pace:
        settings = self.settings
        backbone = 8e-7 * settings.pixels**2 * (1 + settings.adversarial)
        head = settings.regions * (2e-2 if settings.box_head == "res5" else 1e-4)
        return Pace(0.015 + settings.batch_size * (backbone + head), 0.06)

    @property
    def adapts(self) -> bool:
        return self.settings.adversarial

    @property
    def pretraining(self) -> str | None:
        return "ImageNet" if self.settings.weights == "imagenet" else None

    def weights_file(self, download: bool) -> Path | None:
        return self.settings.weights_file(download)
