"""Every metric, written once.

Each function takes (G, N) weights, one row for each of G subsets of N slices, and returns (G,)
values. So the same code gives a run's pooled score, its folds' scores and its jackknife in one
call. A metric that is undefined on a subset is NaN there.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]
Values = dict[str, Array]

THRESHOLD = 0.5
"""A slice is positive, and a box counts, from this score."""


class Metric(NamedTuple):
    """How a metric is named, bounded and read."""

    name: str
    title: str
    short: str
    headline: bool = False
    """Whether the terminal shows it."""
    low: float = 0
    high: float = 1
    higher_is_better: bool = True


METRICS = {
    metric.name: metric
    for metric in (
        Metric("ap50", "AP50", "AP50", headline=True),
        Metric("localised_sensitivity", "Localised sensitivity", "Loc.", headline=True),
        Metric("false_boxes", "False boxes a slice", "FB", high=math.inf, higher_is_better=False),
        Metric("auc", "AUC", "AUC", headline=True),
        Metric("sensitivity", "Sensitivity", "Sens.", headline=True),
        Metric("specificity", "Specificity", "Spec.", headline=True),
        Metric("precision", "Precision", "Prec."),
        Metric("accuracy", "Accuracy", "Acc."),
        Metric("f1", "F1", "F1"),
        Metric("mcc", "MCC", "MCC", headline=True, low=-1),
        Metric("fmi", "FMI", "FMI", headline=True),
        Metric("a_distance", "A-distance", "A-dist.", True, -2, 2, higher_is_better=False),
    )
}


def ratio(numerator: Array, denominator: Array) -> Array:
    """Divide, with NaN for 0 / 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def classification(slices: pd.DataFrame, weights: Array) -> Values:
    """Score a table with `label` and `score`."""
    ill, scores = slices["label"].to_numpy() == 1, slices["score"].to_numpy(float)
    called = scores >= THRESHOLD
    tp, fn, fp, tn = (weights @ (a & b) for a in (ill, ~ill) for b in (called, ~called))
    sensitivity, precision = ratio(tp, tp + fn), ratio(tp, tp + fp)
    return {
        "sensitivity": sensitivity,
        "specificity": ratio(tn, tn + fp),
        "precision": precision,
        "accuracy": ratio(tp + tn, tp + tn + fp + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        # The paper's index. The clustering index of the same name is another number.
        "fmi": np.sqrt(precision * sensitivity),
        "auc": _auc(scores[ill], weights[:, ill], scores[~ill], weights[:, ~ill]),
    }


def _auc(ill: Array, ill_weights: Array, well: Array, well_weights: Array) -> Array:
    """Return the chance that an ill slice outscores a well one, ties counting half."""
    order = np.argsort(well)
    beaten = np.pad(well_weights[:, order].cumsum(1), ((0, 0), (1, 0)))
    below, up_to = (np.searchsorted(well[order], ill, side) for side in ("left", "right"))
    wins = (ill_weights * (beaten[:, below] + beaten[:, up_to]) / 2).sum(1)
    return ratio(wins, ill_weights.sum(1) * well_weights.sum(1))


def a_distance(guesses: pd.DataFrame, weights: Array) -> Values:
    """Return 2(1 - 2e), averaged over pairs of sites.

    The error e weighs both sites of a pair equally, or always guessing the larger would score.
    """
    wrong = (1 - np.sign(guesses["score"].to_numpy(float) - 0.5)) / 2
    sides = guesses.groupby(["site", "other_site"]).indices.values()
    errors = [ratio(weights[:, rows] @ wrong[rows], weights[:, rows].sum(1)) for rows in sides]
    return {"a_distance": 2 * (1 - 2 * np.mean(errors, axis=0))}
