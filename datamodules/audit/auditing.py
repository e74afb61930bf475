"""The audit: all that is found in a cohort and its folds, gravest first."""

from collections.abc import Sequence

import numpy as np

from ..cohort import Cohort
from ..folds import Fold
from . import leaks
from .confounds import confounds
from .findings import Finding
from .screening import Screened, screen


def audit(cohort: Cohort, folds: Sequence[Fold] | None = None) -> list[Finding]:
    """Audit a cohort under these folds; by default, under the split that it came with."""
    screened = cohort if isinstance(cohort, Screened) else screen(cohort, "paper")
    return [
        *leaks.conflicts(screened),
        *leaks.crossings(screened, [_given_split(cohort)] if folds is None else folds),
        *leaks.copies(screened),
        *confounds(screened.slices),
        *leaks.guessed_patients(screened),
    ]


def _given_split(cohort: Cohort) -> Fold:
    roles = cohort.slices["split"]
    train, test, val = (np.flatnonzero(roles == role) for role in ("train", "test", "val"))
    return Fold(train, test, val)
