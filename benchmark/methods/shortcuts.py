"""Baselines that are not meant to see disease. What they score, the data gives away."""

from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.pipeline import make_pipeline

from ...datamodules.cohort import Cohort, Rows
from ...lightning_modules import shortcuts
from .scikit import ScikitMethod, described


class NoSettings(BaseModel, frozen=True, extra="forbid"):
    """A yardstick is the same on every board, so `--set` does not reach it."""


class Shortcut(ScikitMethod[NoSettings]):
    """Trees on features, unless a subclass builds something else."""

    settings_type = NoSettings
    trusted: ClassVar[list[str]] = [
        "sklearn.tree._tree.Tree",
        f"{shortcuts.__name__}.{shortcuts.NearestNeighbour.__name__}",
    ]

    def build(self, seed: int) -> Any:
        return shortcuts.quick_trees(seed)


class Majority(Shortcut):
    """The model `shortcut-majority`."""

    def build(self, seed: int) -> Any:
        return DummyClassifier(strategy="most_frequent")

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return np.zeros((len(rows), 1))


class FileProperties(Shortcut):
    """The model `shortcut-file`."""

    def build(self, seed: int) -> Any:
        return make_pipeline(DictVectorizer(sparse=False), super().build(seed))

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        files = cohort.slices[["width", "height", "encoding"]].iloc[rows]
        return files.assign(shape=files["width"] / files["height"].clip(1)).to_dict("records")


class Histogram(Shortcut):
    """The model `shortcut-histogram`."""

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return described(cohort, rows, shortcuts.histogram)


class Border(Shortcut):
    """The model `shortcut-border`."""

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return described(cohort, rows, shortcuts.border)


class NearestThumbnail(Shortcut):
    """The model `shortcut-thumbnail`."""

    def build(self, seed: int) -> Any:
        return shortcuts.NearestNeighbour()

    def features(self, cohort: Cohort, rows: Rows) -> Any:
        return described(cohort, rows, shortcuts.thumbnail)
