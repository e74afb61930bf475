"""What is done to a cohort before it is split."""

from dataclasses import dataclass, field

import pandas as pd

from ..cohort import Cohort, Rows
from ..errors import UnsuitableCohortError
from ..patients import linked
from ..protocols import Split
from .matching import matches

WITHIN_A_SCAN = 0.9
"""Thin slices overlap, so two of one scan must agree this well to count as copies."""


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
    return Screened(**vars(cohort) | {"slices": slices, "left_out": slices[out]}).where(~out)


def conflicting(slices: pd.DataFrame) -> "pd.Series[bool]":
    return slices.groupby("picture")["label"].transform("nunique") > 1


def _pictures(slices: pd.DataFrame) -> Rows:
    numbers, digests = pd.factorize(slices["digest"])
    own = slices[["digest", "patient", "scan", "label"]].assign(number=numbers)
    pairs = (
        pd.DataFrame(matches(list(digests)), columns=["digest", "other", "agreement"])
        .merge(own, on="digest")
        .merge(own, left_on="other", right_on="digest", suffixes=("", "_other"))
    )
    one_scan = (pairs["patient"] == pairs["patient_other"]) & (pairs["scan"] == pairs["scan_other"])
    # Where a lesion ends, the label changes between slices that look all but the same.
    neighbours = (pairs["agreement"] < WITHIN_A_SCAN) | (pairs["label"] != pairs["label_other"])
    copies = pairs.loc[~(one_scan & neighbours), ["number", "number_other"]]
    return linked(len(digests), copies.to_numpy(int))[numbers]
