"""A method's metrics on each subset of slices that an interval or a test needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .metrics import Array, Values

JACKKNIFE_GROUPS = 100
TEST_GROUPS = 10

Measure = Callable[[pd.DataFrame, Array], Values]


class Estimate(NamedTuple):
    """One metric of one method."""

    pooled: Array
    """(repeats,), over all of a repeat's folds."""
    left_out: Array
    """(repeats, groups), without each group of patients."""
    parts: Array
    """(repeats, parts), on each fold or each group of test patients: what tests pair."""
    patients: int
    """How many patients the smallest class has."""


def estimate(slices: pd.DataFrame, measure: Measure, by_fold: bool) -> dict[str, Estimate]:
    """Apply `measure` to every repeat of one method's slices."""
    # In this order, dealing patients in turn spreads sites and labels evenly.
    patients = (
        slices.groupby("patient")[["label", "site"]]
        .max()
        .sort_values(["label", "site"], kind="stable")
    )
    smallest_class = int(slices.groupby("label")["patient"].nunique().min())
    groups = min(JACKKNIFE_GROUPS, len(patients))
    parts = slices["fold"].max() + 1 if by_fold else min(TEST_GROUPS, smallest_class)

    repeats = []
    for _, run in slices.groupby("repeat"):
        place = patients.index.get_indexer(pd.Index(run["patient"]))
        part = run["fold"].to_numpy() if by_fold else place % parts
        subsets = [
            np.ones((1, len(run))),
            place % groups != np.arange(groups)[:, None],
            part == np.arange(parts)[:, None],
        ]
        repeats.append(measure(run, np.concatenate(subsets)))
    stacked = {name: np.array([values[name] for values in repeats]) for name in repeats[0]}
    return {
        name: Estimate(each[:, 0], each[:, 1 : 1 + groups], each[:, 1 + groups :], smallest_class)
        for name, each in stacked.items()
    }
