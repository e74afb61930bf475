"""A user's scikit-learn classifier."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from sklearn.base import BaseEstimator

from ...datamodules.cohort import Cohort, Rows
from ..errors import InputError
from ..quiet import quietly
from .conventional import OnPixels, PixelSettings
from .own_settings import OwnSettings
from .own_steps import seed_as_torch
from .steps import seed_torch

TRIAL_SLICES = (20, 200, 2000)
"""The fewest are quick, but too few for some sound pipelines, such as one with a wide PCA."""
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
        seed_torch(seed)
        seed_as_torch()
        estimator = self.settings.own.make(self.settings.pixels)
        if isinstance(estimator, BaseEstimator):
            for name, value in estimator.get_params().items():
                if name.endswith("random_state") and value is None:
                    estimator.set_params(**{name: seed})
                # An instance may have been fitted already, and on the test slices too.
                elif name.endswith("warm_start"):
                    estimator.set_params(**{name: False})
        return estimator

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return super().features(cohort, rows) / np.float32(255)

    def check(self) -> None:
        with self.settings.own.source.blamed("cannot score slices", CONTRACT):
            self._tried()

    def check_saving(self) -> None:
        """Raise `InputError` if a model folder could not hold it."""
        import skops.io

        remedy = "A model folder holds no code: define its functions and classes at the top level."
        with self.settings.own.source.blamed("cannot be saved", remedy):
            stored = skops.io.dumps(self._tried())
            skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))

    def trusted_in(self, file: Path) -> list[str]:
        """Trust what the named estimator holds once it is fitted, and scikit-learn's classes."""
        import skops.io

        named = skops.io.get_untrusted_types(data=skops.io.dumps(self._tried()))
        stored = skops.io.get_untrusted_types(file=file)
        return [name for name in stored if name in named or _is_scikit_class(name)]

    @property
    def pretraining(self) -> str | None:
        return self.settings.own.pretraining

    def _tried(self) -> Any:
        """Return the estimator, fitted on noise."""
        with quietly(), catch_warnings(action="ignore"):
            for count in TRIAL_SLICES[:-1]:
                with suppress(ValueError):
                    return self._on_noise(count)
            return self._on_noise(TRIAL_SLICES[-1])

    def _on_noise(self, count: int) -> Any:
        noise = np.random.default_rng(0).random((count, self.settings.pixels**2), np.float32)
        estimator = self.build(0)
        estimator.fit(noise, np.arange(count) % 2)
        if hasattr(estimator, "predict_proba"):
            found, wanted = np.shape(estimator.predict_proba(noise)), [count, 2]
        else:
            found, wanted = np.shape(estimator.decision_function(noise)), [count]
        if list(found) != wanted:
            cause = f"returns the shape {found} for {count} slices"
            raise InputError(f"{self.settings.own} {cause}. {CONTRACT}")
        return estimator


def _is_scikit_class(name: str) -> bool:
    """Look only among the modules that are loaded: a name in a file must import nothing."""
    module, _, own = name.rpartition(".")
    found = getattr(sys.modules.get(module), own, None) if name.startswith("sklearn.") else None
    return isinstance(found, type) and found.__module__.startswith("sklearn.")
