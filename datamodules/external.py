"""External validation: one cohort to train on, and another to test on."""

from dataclasses import replace

import numpy as np

from .cohort import Cohort
from .readers.identities import NO_SITE

ORIGINS = ("user", "phantom", "public")
"""A pair counts as the first of these that it holds: a user's files are never published."""


def external_cohort(train: Cohort, test: Cohort) -> Cohort:
    """Return both as one cohort, whose `split` column says which is which.

    Whoever has an ID in both is left out of training. Copies of a picture are the protocol's job.
    """
    name = f"{train.name} to {test.name}"
    tested = {each for ids in test.slices.get("known_as", ()) for each in ids}
    # A public set's patient 1 is not a hospital's.
    if "known_as" in train.slices and "public" not in (train.origin, test.origin):
        shared = np.array([not tested.isdisjoint(ids) for ids in train.slices["known_as"]])
        if count := train.slices["patient"][shared].nunique():
            train = train.where(~shared).noting(
                f"{count} patients are left out of training: their ID is also in the test cohort. "
                "If they are different people, give them different IDs."
            )
    test = replace(
        test,
        name=f"{test.name} (test)",
        slices=test.slices.replace({"site": {NO_SITE: test.name}}),
        notes=tuple(f"In the test cohort: {note}" for note in test.notes),
    )
    both = Cohort.join([train, test])
    if {train.origin, test.origin} == {"user", "phantom"}:
        both = both.noting("One of the two cohorts is the generated phantom, not real patients.")
    return replace(
        both,
        name=name,
        slices=both.slices.assign(split=np.repeat(["train", "test"], [len(train), len(test)])),
        origin=min(train.origin, test.origin, key=ORIGINS.index),
        level=test.level,
    )
