"""A scikit-learn classifier on features of slices, as a method."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.utils import resample

from ...datamodules.cache import Pixels, load
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.held import HeldCohort
from ..record import Fitted
from .base import Method, Prediction, Settings

FILE = "estimator.skops"

Describe = Callable[[Pixels], np.ndarray[Any, Any]]


class ScikitMethod(Method[Settings]):
    """Fits a fresh estimator on the training rows."""

    trusted: ClassVar[list[str]] = []
    """The types in a fitted estimator that skops does not trust by itself, by full name."""

    @abstractmethod
    def build(self, seed: int) -> Any:
        """Return an unfitted classifier with `predict_proba` or `decision_function`."""

    @abstractmethod
    def features(self, cohort: Cohort, rows: Rows) -> Any:
        """Return the estimator's input. What is learnt from data belongs in `build`'s pipeline."""

    def parameters(self) -> int:
        """Count the numbers that the fitted estimator predicts with; 0 if that says nothing."""
        return 0

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        self.estimator = self.build(seed)
        self.estimator.fit(self.features(cohort, fold.train), cohort.labels[fold.train])
        return Fitted(parameters=self.parameters())

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        return Prediction(self.scores(self.features(cohort, rows)))

    def scores(self, features: Any) -> NDArray[np.float64]:
        if not hasattr(self.estimator, "predict_proba"):
            return special.expit(np.asarray(self.estimator.decision_function(features), float))
        positive = np.equal(getattr(self.estimator, "classes_", [0, 1]), 1)
        return np.asarray(self.estimator.predict_proba(features) @ positive.astype(float))

    def save(self, folder: Path) -> None:
        import skops.io  # It imports all of scikit-learn, which most trials can do without.

        skops.io.dump(self.estimator, folder / FILE)

    def load(self, folder: Path) -> None:
        import skops.io

        self.estimator = skops.io.load(folder / FILE, trusted=self.trusted_in(folder / FILE))

    def trusted_in(self, file: Path) -> list[str]:
        return self.trusted

    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        return 0.02 + 2e-5 * len(fold.train)


def thinned(cohort: Cohort, fold: Fold, most: int, seed: int) -> Fold:
    """Keep at most so many training rows, in the classes' shares. A kernel costs their square."""
    if len(fold.train) <= most:
        return fold
    labels = cohort.labels[fold.train]
    kept = resample(fold.train, replace=False, n_samples=most, stratify=labels, random_state=seed)
    return replace(fold, train=np.sort(kept))


def described(cohort: Cohort, rows: Rows, describe: Describe) -> np.ndarray[Any, Any]:
    """Return (rows, features). A process describes each picture once, however many folds it has."""
    if isinstance(cohort, HeldCohort):
        return np.stack([describe(cohort.pictures[row]) for row in rows])
    digests = cohort.slices["digest"].to_numpy()[rows]
    return np.stack([_description(digest, describe) for digest in digests])


@cache
def _description(digest: str, describe: Describe) -> np.ndarray[Any, Any]:
    return describe(load(digest))
