"""One method's outputs on a board, taken apart: by patient, by fold and by kind of error."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .metrics import confusion
from .scoring import at_level, slice_metrics
from .tables import Tables


class Confusion(NamedTuple):
    """Counts in one repeat, averaged over the repeats."""

    true_positives: float
    false_negatives: float
    false_positives: float
    true_negatives: float

    @classmethod
    def of(cls, outputs: Tables, level: str) -> "Confusion":
        slices = at_level(outputs, level).predictions
        weights = np.full((1, len(slices)), 1 / slices["repeat"].nunique())
        return cls(*(count.item() for count in confusion(slices, weights)))


def by_patient(outputs: Tables, metric: str) -> list[float]:
    """Give a metric for each patient in the order of testing, averaged over the repeats."""
    patients = outputs.predictions["patient"].unique()
    repeats = [
        slice_metrics(outputs.detections, run, _subsets(patients, run["patient"]))[metric]
        for _, run in outputs.predictions.groupby("repeat")
    ]
    return list(np.mean(repeats, axis=0))


def by_fold(outputs: Tables, level: str) -> Iterator[dict[str, float]]:
    """Yield the metrics that are defined on each fold of each repeat."""
    judged = at_level(outputs, level)
    for _, run in judged.predictions.groupby("repeat"):
        folds = np.unique(run["fold"])
        values = slice_metrics(judged.detections, run, _subsets(folds, run["fold"]))
        for place, fold in enumerate(folds):
            defined = {name: float(own[place]) for name, own in values.items()}
            defined = {name: value for name, value in defined.items() if not np.isnan(value)}
            yield {"repeat": int(run["repeat"].iloc[0]), "fold": int(fold)} | defined


def _subsets(keys: Any, column: "pd.Series[Any]") -> Any:
    return 1.0 * np.equal.outer(np.asarray(keys), column.to_numpy())
