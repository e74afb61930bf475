"""The CheXNet transfer paper's conventional rivals. It names no features; ours are the pixels."""

from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.framing import Framing
from ..record import Fitted
from .scikit import ScikitMethod, thinned


class PixelSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The size to which slices are shrunk."""

    pixels: int = Field(default=64, ge=2, le=2048)


class SVMSettings(PixelSettings, frozen=True):
    """`cost` is the C of a support vector machine."""

    cost: PositiveFloat = 1
    most_slices: int = Field(default=5000, ge=100)


class ForestSettings(PixelSettings, frozen=True):
    """Apart from their number, the trees are scikit-learn's defaults."""

    trees: PositiveInt = 200


Settings = TypeVar("Settings", bound=PixelSettings)


class OnPixels(ScikitMethod[Settings]):
    """Each grey level of the shrunk slice is a feature."""

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return cohort.pixels(Framing(self.settings.pixels))[rows].reshape(len(rows), -1)

    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        return 0.2 + 1e-6 * len(fold.train) * self.settings.pixels**2


class SVM(OnPixels[SVMSettings]):
    """The model `svm`, with a Gaussian kernel."""

    settings_type = SVMSettings

    def build(self, seed: int) -> Any:
        return make_pipeline(StandardScaler(), SVC(C=self.settings.cost))

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        return super().fit(cohort, thinned(cohort, fold, self.settings.most_slices, seed), seed)

    def parameters(self) -> int:
        machine = self.estimator[-1]
        return int(machine.support_vectors_.size + machine.dual_coef_.size) + 1


class RandomForest(OnPixels[ForestSettings]):
    """The model `random-forest`."""

    settings_type = ForestSettings
    trusted: ClassVar[list[str]] = ["sklearn.tree._tree.Tree"]

    def build(self, seed: int) -> Any:
        return RandomForestClassifier(self.settings.trees, random_state=seed)

    def parameters(self) -> int:
        """Count a threshold for each split and a vote for each leaf."""
        return sum(int(tree.tree_.node_count) for tree in self.estimator.estimators_)
