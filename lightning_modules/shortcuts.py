"""Features and estimators for the shortcut baselines. Plain numpy and scikit-learn."""

from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import pairwise_distances_argmin_min

Picture = NDArray[np.uint8]
Features = NDArray[np.generic]


def histogram(picture: Picture) -> Features:
    """Return the shares of 32 bands of grey."""
    return np.bincount(picture.ravel() // 8, minlength=32) / picture.size


def border(picture: Picture) -> Features:
    """Return the outer tenth on each side, as the 144 outer cells of a 20 x 20 grid."""
    outer = np.pad(np.zeros((16, 16), bool), 2, constant_values=True)
    return np.extract(outer, _shrunk(picture, 20))


def thumbnail(picture: Picture) -> Features:
    return _shrunk(picture, 32).ravel()


def _shrunk(picture: Picture, size: int) -> Picture:
    return np.asarray(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA))


def quick_trees(seed: int) -> ExtraTreesClassifier:
    """Return a forest that is small enough to fit on each of a hundred folds."""
    return ExtraTreesClassifier(32, min_samples_leaf=2, random_state=seed)


class NearestNeighbour(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One nearest neighbour, with a graded score so that its AUC means something."""

    def fit(self, features: Features, labels: NDArray[np.int64]) -> Self:
        self.classes_ = np.unique(labels)
        self.examples_ = [features[labels == label] for label in self.classes_]
        return self

    def predict_proba(self, features: Features) -> NDArray[np.float64]:
        """Weigh each class by the inverse distance to its nearest example."""
        distances = [pairwise_distances_argmin_min(features, own)[1] for own in self.examples_]
        closeness = 1 / (np.column_stack(distances) + 1e-9)
        return np.asarray(closeness / closeness.sum(1, keepdims=True))
