"""Folds, and the one way in which slices are dealt into them."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from .cohort import Cohort, Rows
from .errors import UnsuitableCohortError


def _no_rows() -> Rows:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Fold:
    """The rows of a cohort in each role."""

    train: Rows = field(default_factory=_no_rows)
    test: Rows = field(default_factory=_no_rows)
    val: Rows = field(default_factory=_no_rows)
    unlabelled: Rows = field(default_factory=_no_rows)
    """Slices whose pixels a method may train on, but not their labels."""
    repeat: int = 0
    index: int = 0

    def roles(self) -> dict[str, Rows]:
        return {role: getattr(self, role) for role in ("train", "val", "unlabelled", "test")}


def deal(cohort: Cohort, rows: Rows, groups: Rows, parts: int, seed: int) -> list[Rows]:
    """Deal `rows` into parts alike in sites and labels, keeping each group whole.

    There are fewer parts than asked where the rarer class has fewer groups than that.
    """
    slices = cohort.slices.iloc[rows]
    rarest = int(pd.Series(groups[rows]).groupby(slices["label"].to_numpy()).nunique().min())
    if rarest < 2:
        raise UnsuitableCohortError("it needs at least two patients of each class")
    strata = slices.groupby(["site", "label"]).ngroup()
    parts = min(parts, rarest, int(strata.value_counts().max()))
    if parts < 2:
        raise UnsuitableCohortError("it needs more than one slice of a class at some site")
    splitter = StratifiedGroupKFold(parts, shuffle=True, random_state=seed)
    # A small site need not be in every part.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        dealt = [rows[part] for _, part in splitter.split(rows, strata, groups[rows])]
    return [part for part in dealt if len(part)]
