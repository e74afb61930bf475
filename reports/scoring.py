"""From a board's predictions to its results and comparisons."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from . import metrics
from .comparisons import Estimates, comparisons
from .detection import FROC_FALSE_BOXES, detection, froc_curve
from .estimates import Estimate, estimate
from .intervals import interval
from .manifest import Board
from .metrics import METRICS, Array, Values
from .tables import Tables

NEEDS_BOTH_CLASSES = ("precision", "accuracy", "f1", "fmi", "brier", "calibration_error")
"""On one class alone these reward always naming it, so they are left undefined."""


def score_board(board: Board, tables: Tables) -> Tables:
    """Return one board's tables with `results`, `comparisons` and `froc` filled in."""
    by_fold = board.protocol == "cross-validation"
    shortcuts = {name for name, row in board.rows.items() if row.shortcut}
    by_method = tables.by_method()
    results, compared = [], []
    for site, level in _views(board, tables.predictions):
        estimates = {
            method: _estimates(_at_site(own, site), level, by_fold)
            for method, own in by_method.items()
        }
        keys = board.keys | {"site": site, "level": level, "grouping": board.split_by}
        results += [keys | row for row in _results(estimates, by_fold)]
        compared += [keys | row for row in comparisons(estimates, shortcuts, by_fold)]
    scores = Tables(results=pd.DataFrame(results), comparisons=pd.DataFrame(compared))
    curves = [
        Tables(froc=_froc(own)).assign(method=method, **board.keys)
        for method, own in by_method.items()
        if len(own.detections)
    ]
    scored = Tables.concat([scores, *curves])
    return tables._replace(results=scored.results, comparisons=scored.comparisons, froc=scored.froc)


def _views(board: Board, predictions: pd.DataFrame) -> list[tuple[str, str]]:
    """Return each (site, level) at which a board is scored, the one that ranks it first."""
    sites = sorted(predictions["site"].unique())
    if len(sites) < 2 or board.protocol == "transfer":
        sites = []
    levels, sites = dict.fromkeys([board.level, "slice"]), list(dict.fromkeys(["all", *sites]))
    return [(site, level) for level in levels for site in sites if len(predictions)]


def slice_metrics(boxes: pd.DataFrame, slices: pd.DataFrame, weights: Array) -> Values:
    """Score slices of one repeat, and their boxes if there are any."""
    values = metrics.classification(slices, weights)
    if slices["label"].nunique() < 2:
        values |= dict.fromkeys(NEEDS_BOTH_CLASSES, np.full(len(weights), np.nan))
    if len(boxes):
        values |= detection(boxes[boxes["repeat"] == slices["repeat"].iloc[0]], slices, weights)
    return values


def at_level(tables: Tables, level: str) -> Tables:
    """Return one method's outputs with a row of `predictions` for each thing that has a label."""
    return Tables(predictions=_by_scan(tables.predictions)) if level == "patient" else tables


def _froc(tables: Tables) -> pd.DataFrame:
    boxes, repeats = tables.detections, tables.predictions.groupby("repeat")
    curves = [froc_curve(boxes[boxes["repeat"] == repeat], slices) for repeat, slices in repeats]
    return pd.DataFrame({"false_boxes": FROC_FALSE_BOXES, "recall": np.mean(curves, axis=0)})


def _at_site(tables: Tables, site: str) -> Tables:
    if site == "all":
        return tables
    # Boxes are scored on the slices that remain; the A-distance needs two sites.
    slices = tables.predictions
    return Tables(predictions=slices[slices["site"] == site], detections=tables.detections)


def _estimates(tables: Tables, level: str, by_fold: bool) -> dict[str, Estimate]:
    judged = at_level(tables, level)
    found = estimate(judged.predictions, partial(slice_metrics, judged.detections), by_fold)
    if len(tables.site_guesses):
        # For the site classifier, the sites are the classes.
        guesses = tables.site_guesses.assign(label=tables.site_guesses["site"])
        found |= estimate(guesses, metrics.a_distance, by_fold)
    return found


def _by_scan(slices: pd.DataFrame) -> pd.DataFrame:
    """Average the scores of the slices that share one label: a scan's."""
    # A split by slice spreads a scan over folds. It counts in that of its first image, for in the
    # order of testing nearly every scan would count in fold 0.
    scans = slices.sort_values("image").groupby(["repeat", "patient", "scan"], as_index=False)
    return scans.agg(
        fold=("fold", "first"),
        site=("site", "first"),
        label=("label", "max"),
        score=("score", "mean"),
    )


def _results(estimates: Estimates, by_fold: bool) -> Iterator[dict[str, Any]]:
    for method, by_metric in estimates.items():
        for name, found in by_metric.items():
            low, high = interval(METRICS[name], found, by_fold)
            sd = found.pooled.std(ddof=1) if len(found.pooled) > 1 else np.nan
            scores = {"mean": found.pooled.mean(), "sd": sd, "ci_low": low, "ci_high": high}
            yield {"method": method, "metric": name} | scores
