"""ROC, precision-recall, calibration and training curves, as (points, 2) arrays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from .manifest import Board
from .metrics import Array, calibration_bins
from .scoring import at_level
from .tables import Tables

GRID = np.arange(101) / 100
FEWEST_IN_A_BIN = 5
"""With fewer in each repeat, a calibration bin's share of positives is mostly chance."""


def trace_curves(board: Board, tables: Tables) -> Tables:
    """Return one board's tables with each method's curves over all sites added to `curves`."""
    parts = [Tables(curves=tables.curves)]
    for method, outputs in tables.by_method().items():
        slices = at_level(outputs, board.level).predictions
        if slices["label"].nunique() == 2:
            traced = {
                "roc": roc(slices),
                "precision-recall": precision_recall(slices),
                "calibration": calibration(slices),
            }
            parts += [
                as_table(name, points).assign(method=method, **board.keys)
                for name, points in traced.items()
            ]
    return tables._replace(curves=Tables.concat(parts).curves)


def as_table(name: str, points: Array) -> Tables:
    return Tables(curves=pd.DataFrame(points, columns=["x", "y"]).assign(curve=name))


def roc(slices: pd.DataFrame) -> Array:
    """Return sensitivity by false positive rate.

    Each repeat's curve is drawn and then averaged, as its AUC is: scores of different repeats
    are never ranked against each other.
    """
    curves = [np.interp(GRID, *roc_curve(*run)[:2]) for run in _repeats(slices)]
    return np.vstack([[0, 0], np.column_stack([GRID, np.mean(curves, axis=0)])])


def precision_recall(slices: pd.DataFrame) -> Array:
    """Return the precision at the highest threshold that reaches each recall."""
    curves = []
    for run in _repeats(slices):
        precision, recall, _ = precision_recall_curve(*run)
        curves.append(precision[::-1][np.searchsorted(recall[::-1], GRID[1:])])
    return np.column_stack([GRID[1:], np.mean(curves, axis=0)])


def calibration(slices: pd.DataFrame) -> Array:
    """Return the share of positives by mean score, in the bins of the calibration error."""
    bins = slices[["score", "label"]].groupby(calibration_bins(slices["score"].to_numpy(float)))
    filled = bins.size() >= FEWEST_IN_A_BIN * slices["repeat"].nunique()
    return bins.mean()[filled].to_numpy(float)


def mean_loss(trials: Sequence[Sequence[float]]) -> Array:
    """Return loss by share of training, from each trial's means over equal stretches."""

    def middles(stretches: int) -> Array:
        return (np.arange(stretches) + 0.5) / stretches

    shares = middles(max(map(len, trials)))
    losses = [np.interp(shares, middles(len(curve)), curve) for curve in trials]
    return np.column_stack([shares, np.mean(losses, axis=0)])


def _repeats(slices: pd.DataFrame) -> list[tuple[Array, Array]]:
    labels, scores = slices["label"].to_numpy(float), slices["score"].to_numpy(float)
    return [(labels[rows], scores[rows]) for rows in slices.groupby("repeat").indices.values()]
