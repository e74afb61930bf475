"""NIA-Network, its ablations, and the three detectors that it is compared with."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from ...datamodules.domain_transfer import DomainTransferData, DomainTransferDataModule
from ...lightning_modules.nia.module import NIANetwork, NIASettings
from .lightning import LightningMethod, Pace


class Settings(NIASettings, DomainTransferData, frozen=True):
    """Those of the module and of its data."""

    @model_validator(mode="after")
    def _only_few_shot_sees_target_labels(self) -> Self:
        if (self.adaptation == "few-shot") != (self.shots > 0):
            raise ValueError(
                "shots are labelled target slices: few-shot adaptation needs some, and no other "
                "method may have any. Set them by name, as in --set few-shot.shots=16"
            )
        return self


class NIA(LightningMethod[Settings]):
    """The model `nia`."""

    settings_type = Settings
    datamodule_type = DomainTransferDataModule

    def build(self, settings: Settings) -> NIANetwork:
        return NIANetwork(settings)

    def pace(self, sites: int) -> Pace:
        settings = self.settings
        vgg = (settings.backbone or "").startswith("vgg")
        backbone = (8e-6 / settings.thinning**2 if vgg else 8e-7) * settings.pixels**2
        backbone *= 1 + self.adapts
        head = settings.regions * (2e-2 if settings.box_head == "backbone" else 1e-4)
        head *= 1 + (settings.adaptation == "domain-adaptive")
        return Pace(0.015 + settings.batch_size * (backbone + head), 0.06)

    @property
    def adapts(self) -> bool:
        return self.settings.adaptation != "none"

    @property
    def pretraining(self) -> str | None:
        return "ImageNet" if self.settings.weights == "imagenet" else None

    def weights_files(self, download: bool) -> list[Path]:
        return [path] if (path := self.settings.weights_file(download)) else []
