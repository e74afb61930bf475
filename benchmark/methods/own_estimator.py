"""A user's scikit-learn classifier."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from warnings import catch_warnings

import numpy as np
from sklearn.base import BaseEstimator

from ...datamodules.cohort import Cohort, Rows
from ..errors import InputError
from .conventional import OnPixels, PixelSettings
from .own_settings import OwnSettings

TRIAL_SLICES = 20
CONTRACT = (
    "It is given rows of pixels x pixels grey levels from 0 to 1, and needs predict_proba with "
    "two columns, or decision_function with one value a row."
)


class Settings(OwnSettings, PixelSettings, frozen=True):
    """The rest is the estimator's own business."""


class OwnEstimator(OnPixels[Settings]):
    """The model `own-estimator`."""

    settings_type = Settings
    runs_own_code = True

    def build(self, seed: int) -> Any:
        estimator = self.settings.own.source.make(self.settings.pixels)
        if isinstance(estimator, BaseEstimator):
            values = estimator.get_params().items()
            unseeded = [name for name, v in values if name.endswith("random_state") and v is None]
            estimator.set_params(**dict.fromkeys(unseeded, seed))
        return estimator

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return super().features(cohort, rows) / np.float32(255)

    def check(self) -> None:
        source, estimator = self.settings.own.source, self.build(0)
        noise = np.random.default_rng(0).random((TRIAL_SLICES, self.settings.pixels**2), np.float32)
        with source.blamed("cannot score slices", CONTRACT), catch_warnings(action="ignore"):
            try:
                estimator.fit(noise, np.arange(TRIAL_SLICES) % 2)
            except ValueError:
                # So few rows are too few for some sound pipelines, such as one with a wide PCA.
                if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
                    return
            if hasattr(estimator, "predict_proba"):
                found, wanted = np.shape(estimator.predict_proba(noise)), (TRIAL_SLICES, 2)
            else:
                found, wanted = np.shape(estimator.decision_function(noise)), (TRIAL_SLICES,)  # type: ignore[assignment]
        if found != wanted:
            cause = f"returns the shape {found} for {TRIAL_SLICES} slices"
            raise InputError(f"{source.name} {cause}. {CONTRACT}")

    def trusted_in(self, file: Path) -> list[str]:
        """Trust what the named estimator holds, and the classes of the packages that it uses."""
        import skops.io

        named = skops.io.get_untrusted_types(data=skops.io.dumps(self.build(0)))
        packages = {"sklearn", *(name.partition(".")[0] for name in named)}
        stored = skops.io.get_untrusted_types(file=file)
        return [name for name in stored if name in named or _is_class_of(packages, name)]

    @property
    def pretraining(self) -> str | None:
        return self.settings.own.pretraining


def _is_class_of(packages: set[str], name: str) -> bool:
    if name.partition(".")[0] not in packages:
        return False
    found = resolve_name(":".join(name.rsplit(".", 1)))
    return isinstance(found, type) and found.__module__.partition(".")[0] in packages
