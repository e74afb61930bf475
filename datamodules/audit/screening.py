"""What is done to a cohort before it is split."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..cohort import Cohort, Rows
from ..errors import UnsuitableCohortError
from ..patients import linked
from ..protocols import Split
from .matching import matches

WITHIN_A_SCAN, BEYOND_DOUBT = 0.9, 0.98
SMALL_SIDE = 100


@dataclass(frozen=True, eq=False)
class Screened(Cohort):
    """A cohort with a `picture` column, in which copies of one picture have the same number."""

    left_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The slices that were taken out because their picture appears under both labels."""


def screen(cohort: Cohort, split: Split) -> Screened:
    """Mark copies, and leave out those with conflicting labels unless the split is the paper's."""
    slices = cohort.slices.assign(picture=_pictures(cohort.slices))
    out = conflicting(slices) & (split == "patient")
    if out.all():
        raise UnsuitableCohortError("every picture appears under both labels")
    return replace(Screened(**vars(cohort)), slices=slices, left_out=slices[out]).where(~out)


def conflicting(slices: pd.DataFrame) -> "pd.Series[bool]":
    return slices.groupby("picture")["label"].transform("nunique") > 1


def _pictures(slices: pd.DataFrame) -> Rows:
    numbers, digests = pd.factorize(slices["digest"])
    own = slices[["digest", "patient", "scan", "label"]].assign(number=numbers)
    pairs = (
        pd.DataFrame(matches(list(digests)), columns=["digest", "other", "agreement", "side"])
        .merge(own, on="digest")
        .merge(own, left_on="other", right_on="digest", suffixes=("", "_other"))
    )
    copies = pairs.loc[~_neighbours(pairs), ["number", "number_other"]]
    return linked(len(digests), copies.to_numpy(int))[numbers]


def _neighbours(pairs: pd.DataFrame) -> "pd.Series[bool]":
    """Mark the matches that may be mere neighbours: thin slices of one scan overlap."""
    one_scan = (pairs["patient"] == pairs["patient_other"]) & (pairs["scan"] == pairs["scan_other"])
    # Small pictures hide what tells neighbours apart; and where a lesion ends, the label changes
    # between two of them, so that a mistake would cost both.
    doubtful = (pairs["side"] < SMALL_SIDE) | (pairs["label"] != pairs["label_other"])
    return one_scan & (pairs["agreement"] < np.where(doubtful, BEYOND_DOUBT, WITHIN_A_SCAN))
