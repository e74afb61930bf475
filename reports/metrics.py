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
CALIBRATION_BINS = 10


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
    biased: bool = False
    """Whether chance alone inflates it, the more the fewer the slices: no interval, no test."""
    of_boxes: bool = False
    """Whether it scores a detector's boxes, and so exists for slices only."""


METRICS = {
    metric.name: metric
    for metric in (
        Metric("ap50", "AP50", "AP50", headline=True, of_boxes=True),
        Metric("localised_sensitivity", "Localised sensitivity", "Loc.", True, of_boxes=True),
        Metric(
            "false_boxes", "False boxes a slice", "FB", False, 0, math.inf, False, of_boxes=True
        ),
        Metric("froc", "FROC", "FROC", of_boxes=True),
        Metric("recall_small", "Small lesions found", "Small", of_boxes=True),
        Metric("recall_medium", "Medium lesions found", "Medium", of_boxes=True),
        Metric("recall_large", "Large lesions found", "Large", of_boxes=True),
        Metric("auc", "AUC", "AUC", headline=True),
        Metric("sensitivity", "Sensitivity", "Sens.", headline=True),
        Metric("specificity", "Specificity", "Spec.", headline=True),
        Metric("precision", "Precision", "Prec."),
        Metric("accuracy", "Accuracy", "Acc."),
        Metric("f1", "F1", "F1"),
        Metric("mcc", "MCC", "MCC", headline=True, low=-1),
        Metric("fmi", "FMI", "FMI", headline=True),
        Metric("brier", "Brier score", "Brier", higher_is_better=False),
        Metric(
            "calibration_error", "Calibration error", "ECE", higher_is_better=False, biased=True
        ),
        Metric("a_distance", "A-distance", "A-dist.", True, -2, 2, higher_is_better=False),
    )
}


def ratio(numerator: Array, denominator: Array) -> Array:
    """Divide, with NaN for 0 / 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def calibration_bins(scores: Array) -> NDArray[np.int64]:
    return (scores * CALIBRATION_BINS).astype(np.int64).clip(0, CALIBRATION_BINS - 1)


def confusion(slices: pd.DataFrame, weights: Array) -> list[Array]:
    """Count true positives, false negatives, false positives and true negatives."""
    ill, called = slices["label"].to_numpy() == 1, slices["score"].to_numpy(float) >= THRESHOLD
    return [weights @ (a & b) for a in (ill, ~ill) for b in (called, ~called)]


def classification(slices: pd.DataFrame, weights: Array) -> Values:
    """Score a table with `label` and `score`."""
    ill, scores = slices["label"].to_numpy() == 1, slices["score"].to_numpy(float)
    tp, fn, fp, tn = confusion(slices, weights)
    sensitivity, precision = ratio(tp, tp + fn), ratio(tp, tp + fp)
    count, errors = tp + fn + fp + tn, scores - ill
    errors_by_bin = errors[:, None] * np.eye(CALIBRATION_BINS)[calibration_bins(scores)]
    return {
        "sensitivity": sensitivity,
        "specificity": ratio(tn, tn + fp),
        "precision": precision,
        "accuracy": ratio(tp + tn, count),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        # The paper's index. The clustering index of the same name is another number.
        "fmi": np.sqrt(precision * sensitivity),
        "auc": _auc(scores[ill], weights[:, ill], scores[~ill], weights[:, ~ill]),
        "brier": ratio(weights @ errors**2, count),
        "calibration_error": ratio(np.abs(weights @ errors_by_bin).sum(1), count),
    }


def _auc(ill: Array, ill_weights: Array, well: Array, well_weights: Array) -> Array:
    """Return the chance that an ill slice outscores a well one, ties counting half."""
    order = np.argsort(well)
    beaten = np.zeros((len(well_weights), 1 + len(well)))
    np.cumsum(well_weights[:, order], axis=1, out=beaten[:, 1:])
    below, up_to = (np.searchsorted(well[order], ill, side) for side in ("left", "right"))
    wins = np.vecdot(ill_weights, beaten[:, below] + beaten[:, up_to]) / 2
    return ratio(wins, ill_weights.sum(1) * well_weights.sum(1))


def a_distance(guesses: pd.DataFrame, weights: Array) -> Values:
    """Return 2(1 - 2e), averaged over pairs of sites.

    The error e weighs both sites of a pair equally, or always guessing the larger would score.
    """
    wrong = (1 - np.sign(guesses["score"].to_numpy(float) - 0.5)) / 2
    sides = guesses.groupby(["site", "other_site"]).indices.values()
    errors = [ratio(weights[:, rows] @ wrong[rows], weights[:, rows].sum(1)) for rows in sides]
    return {"a_distance": 2 * (1 - 2 * np.mean(errors, axis=0))}
