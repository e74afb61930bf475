"""A board's slices, folds and audit, as stored with a run: all that its tables need of the data."""

from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from ..datamodules.audit.auditing import audit
from ..datamodules.audit.findings import Finding
from ..datamodules.audit.screening import Screened
from ..datamodules.cache import digest
from ..datamodules.cohort import Cohort
from ..datamodules.folds import Fold
from ..datamodules.protocols import Experiment

COLUMNS = ["image", "patient", "scan", "site", "label", "boxes", "width", "height"]


class StoredFold(BaseModel, frozen=True):
    """Row numbers by role."""

    repeat: int
    index: int
    roles: dict[str, list[int]]


class Layout(BaseModel, frozen=True):
    """With this and the trials' records, a report needs no images."""

    slices: dict[str, list[Any]]
    folds: list[StoredFold]
    findings: list[Finding]
    pixels: dict[str, str] = {}
    """By image, its name in the cache. Also of the copies that were left out, for the gallery."""

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        cohort = experiment.cohort
        shown = [cohort.slices, *([cohort.left_out] if isinstance(cohort, Screened) else [])]
        folds = [
            StoredFold(
                repeat=fold.repeat,
                index=fold.index,
                roles={role: rows.tolist() for role, rows in fold.roles().items()},
            )
            for fold in experiment.folds
        ]
        return cls(
            slices={column: cohort.slices[column].tolist() for column in COLUMNS},
            folds=folds,
            findings=audit(cohort, experiment.folds),
            pixels={
                image: name for t in shown for image, name in t[["image", "digest"]].to_numpy()
            },
        )

    def restore(self) -> tuple[Cohort, list[Fold]]:
        """Return the cohort, without its pixels, and the folds."""
        folds = [
            Fold(
                repeat=fold.repeat,
                index=fold.index,
                **{role: np.array(rows, np.int64) for role, rows in fold.roles.items()},
            )
            for fold in self.folds
        ]
        return Cohort("", pd.DataFrame(self.slices)), folds

    def folds_digest(self) -> str:
        return digest([fold.model_dump() for fold in self.folds])

    def digest(self) -> str:
        return digest(self.model_dump())
