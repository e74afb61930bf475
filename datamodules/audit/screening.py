"""What is done to a cohort before it is split."""

from ..cohort import Cohort
from ..protocols import Split


def screen(cohort: Cohort, split: Split) -> Cohort:
    """Leave out pictures that appear under both labels, unless the split is the paper's."""
    conflicting = cohort.slices.groupby("digest")["label"].transform("nunique") > 1
    if split == "paper" or not conflicting.any():
        return cohort
    return cohort.where(~conflicting).noting(
        f"{conflicting.sum()} slices are left out: the same picture appears under both labels."
    )
