"""The redesigned COVID-Net on several sites."""

from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.multisite import MultiSiteData, MultiSiteDataModule
from ...lightning_modules.multisite.module import MultiSiteCovidNet, MultiSiteSettings
from .base import Prediction
from .lightning import LightningMethod, Pace


class Settings(MultiSiteSettings, MultiSiteData, frozen=True):
    """Those of the module and of its data."""


class MultiSite(LightningMethod[Settings]):
    """The model `multisite`."""

    settings_type = Settings

    def build(self, settings: Settings) -> MultiSiteCovidNet:
        return MultiSiteCovidNet(settings, len(self.sites))

    def datamodule(self, cohort: Cohort, fold: Fold, seed: int = 0) -> MultiSiteDataModule:
        return MultiSiteDataModule(cohort, fold, self.settings, seed, self.sites)

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        prediction = super().predict(cohort, rows)
        if self.settings.separate == "networks":
            return prediction._replace(features=None)
        return prediction

    def pace(self, sites: int) -> Pace:
        settings = self.settings
        networks = sites if settings.separate == "networks" else 1
        work = sites * settings.batch_size * settings.pixels**2 * settings.width
        return Pace(0.025 * networks + 4e-10 * work * (40 + settings.width), 0.04 * networks)
