"""From a board's predictions to its results and comparisons."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from . import metrics
from .detection import detection
from .estimates import Estimate, estimate
from .intervals import interval
from .manifest import Board
from .metrics import METRICS, Array, Values
from .significance import Comparison, holm, over_folds, over_patient_groups
from .tables import Tables

FEWEST_PATIENTS = 10
"""With fewer test patients than this there is no p-value."""

Estimates = dict[str, dict[str, Estimate]]
"""By method, then by metric."""


def score_board(board: Board, tables: Tables) -> Tables:
    """Return one board's tables with `results` and `comparisons` filled in."""
    results, comparisons = [], []
    for site, level in views(board, tables.predictions):
        shown = tables if site == "all" else Tables(predictions=tables.where(site=site).predictions)
        estimates = {
            method: _estimates(board, shown.where(method=method), level)
            for method in shown.predictions["method"].unique()
        }
        keys = board.keys | {"site": site, "level": level}
        testable = shown.predictions["patient"].nunique() >= FEWEST_PATIENTS
        results += [keys | row for row in _results(estimates)]
        comparisons += [keys | row for row in _comparisons(board, estimates, testable)]
    scores = Tables(results=pd.DataFrame(results), comparisons=pd.DataFrame(comparisons))
    return Tables.concat([tables, scores])


def views(board: Board, predictions: pd.DataFrame) -> list[tuple[str, str]]:
    """Return each (site, level) at which a board is scored, the one that ranks it first."""
    sites = sorted(predictions["site"].unique())
    if len(sites) < 2 or board.protocol == "transfer":
        sites = []
    levels = dict.fromkeys([board.level, "slice"])
    return [(site, level) for level in levels for site in ("all", *sites) if len(predictions)]


def slice_metrics(boxes: pd.DataFrame, slices: pd.DataFrame, weights: Array) -> Values:
    """Score slices of one repeat, and their boxes if there are any."""
    values = metrics.classification(slices, weights)
    if len(boxes):
        values |= detection(boxes[boxes["repeat"] == slices["repeat"].iloc[0]], slices, weights)
    return values


def _estimates(board: Board, tables: Tables, level: str) -> dict[str, Estimate]:
    by_fold = board.protocol == "cross-validation"
    slices, boxes = tables.predictions, tables.detections
    if level == "patient":
        slices, boxes = _by_scan(slices), boxes[:0]
    found = estimate(slices, lambda run, weights: slice_metrics(boxes, run, weights), by_fold)
    if len(tables.site_guesses):
        # For the site classifier, the sites are the classes.
        guesses = tables.site_guesses.assign(label=tables.site_guesses["site"])
        found |= estimate(guesses, metrics.a_distance, by_fold)
    return found


def _by_scan(slices: pd.DataFrame) -> pd.DataFrame:
    """Average the scores of the slices that share one label: a scan's."""
    return slices.groupby(["repeat", "patient", "scan"], as_index=False).agg(
        fold=("fold", "first"),
        site=("site", "first"),
        label=("label", "max"),
        score=("score", "mean"),
    )


def _results(estimates: Estimates) -> Iterator[dict[str, Any]]:
    for method, by_metric in estimates.items():
        for name, (pooled, left_out, _, patients) in by_metric.items():
            low, high = interval(METRICS[name], pooled, left_out, patients)
            sd = pooled.std(ddof=1) if len(pooled) > 1 else np.nan
            scores = {"mean": pooled.mean(), "sd": sd, "ci_low": low, "ci_high": high}
            yield {"method": method, "metric": name} | scores


def _comparisons(board: Board, estimates: Estimates, testable: bool) -> Iterator[dict[str, Any]]:
    for name in METRICS:
        scored = {
            method: by_metric[name]
            for method, by_metric in estimates.items()
            if name in by_metric and not np.isnan(by_metric[name].pooled).any()
        }
        family = [
            {"metric": name, "method": method, "rival": rival}
            | _compare(board, scored[method], scored[rival], testable)
            for method, rival in combinations(scored, 2)
        ]
        adjusted = holm(np.array([row["p"] for row in family], float))
        yield from (row | {"p_adjusted": p} for row, p in zip(family, adjusted, strict=True))


def _compare(board: Board, first: Estimate, second: Estimate, testable: bool) -> dict[str, Any]:
    differences = first.parts - second.parts
    if board.protocol == "cross-validation":
        test, found = "corrected paired t over folds", over_folds(differences)
    elif len(differences) > 1:
        test, found = "paired t over patient groups and seeds", over_patient_groups(differences)
    else:
        test, found = "paired t over patient groups, one seed", over_patient_groups(differences)
    if not testable or np.isnan(found.difference):
        test, found = "none: too few patients", Comparison((first.pooled - second.pooled).mean())
    return found._asdict() | {"test": test, "dropped_folds": int(np.isnan(differences).sum())}
