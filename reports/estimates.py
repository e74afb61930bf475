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
    smallest_class: int
    """How many patients it has."""


def estimate(slices: pd.DataFrame, measure: Measure, by_fold: bool) -> dict[str, Estimate]:
    """Apply `measure` to every repeat of one method's slices."""
    patient, label, site = (slices[c].factorize(sort=True)[0] for c in ("patient", "label", "site"))
    # In this order, dealing patients in turn spreads labels and sites evenly.
    in_order = pd.unique(patient[np.lexsort((patient, site, -label))])
    place = np.argsort(in_order)[patient]
    smallest_class = min(len(set(patient[label == each])) for each in range(label.max() + 1))
    groups = min(JACKKNIFE_GROUPS, len(in_order))
    part = slices["fold"].to_numpy(int) if by_fold else place % TEST_GROUPS

    repeats = []
    for rows in map(np.asarray, slices.groupby("repeat").indices.values()):
        subsets = [
            np.ones((1, len(rows))),
            place[rows] % groups != np.arange(groups)[:, None],
            part[rows] == np.arange(part.max() + 1)[:, None],
        ]
        repeats.append(measure(slices.take(rows), np.concatenate(subsets)))
    estimates = {}
    for name in repeats[0]:
        pooled, left_out, parts = np.hsplit(np.array([r[name] for r in repeats]), [1, 1 + groups])
        estimates[name] = Estimate(pooled[:, 0], left_out, parts, len(in_order), smallest_class)
    return estimates
