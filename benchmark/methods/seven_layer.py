"""The seven-layer CNN on DA-14."""

from ...datamodules.seven_layer import SevenLayerData, SevenLayerDataModule
from ...lightning_modules.seven_layer.module import SevenLayerCNN, SevenLayerSettings
from .lightning import LightningMethod, Pace


class Settings(SevenLayerSettings, SevenLayerData, frozen=True):
    """Those of the module and of its data."""


class SevenLayer(LightningMethod[Settings]):
    """The model `seven-layer`."""

    settings_type = Settings
    datamodule_type = SevenLayerDataModule

    def build(self, settings: Settings) -> SevenLayerCNN:
        return SevenLayerCNN(settings)

    def pace(self, sites: int) -> Pace:
        work = self.settings.batch_size * self.settings.pixels**2 * self.settings.width
        return Pace(cpu=0.005 + 1.5e-8 * work, cuda=0.015)
