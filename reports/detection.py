"""Metrics of boxes, over weighted subsets of slices as in `metrics`."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .metrics import THRESHOLD, Array, Values, ratio

CORNERS = ["left", "top", "right", "bottom"]
LEAST_OVERLAP = 0.5
RECALLS = np.linspace(0, 1, 101)


def detection(boxes: pd.DataFrame, slices: pd.DataFrame, weights: Array) -> Values:
    """Score the true and detected `boxes` on `slices`, all of one repeat."""
    boxes = boxes.sort_values("score", ascending=False, kind="stable")
    owner = pd.Index(slices["image"]).get_indexer(pd.Index(boxes["image"]))
    boxes, owner = boxes[owner >= 0], owner[owner >= 0]
    true, hit = (boxes["kind"] == "true").to_numpy(), _hits(boxes)
    counted = ~true & (boxes["score"].to_numpy(float) >= THRESHOLD)

    def per_slice(chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.bincount(owner[chosen], minlength=len(slices))

    lesions = per_slice(true)
    return {
        "localised_sensitivity": ratio(
            weights @ (per_slice(counted & hit) > 0), weights @ (lesions > 0)
        ),
        "false_boxes": ratio(weights @ per_slice(counted & ~hit), weights.sum(1)),
        "ap50": np.array(
            [_average_precision(hit[~true & (row[owner] > 0)], row @ lesions) for row in weights]
        ),
    }


def overlaps(first: Array, second: Array) -> Array:
    """Return the intersection over union of (A, 4) and (B, 4) boxes as (A, B)."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    shared = (high - low).clip(min=0).prod(2)
    first_area, second_area = ((each[:, 2:] - each[:, :2]).prod(1) for each in (first, second))
    return ratio(shared, first_area[:, None] + second_area - shared)


def _hits(boxes: pd.DataFrame) -> NDArray[np.bool_]:
    """Mark the detections that claim a lesion. They choose best score first, and once each."""
    corners, true = boxes[CORNERS].to_numpy(float), (boxes["kind"] == "true").to_numpy()
    hit = np.zeros(len(boxes), bool)
    for rows in map(np.asarray, boxes.groupby("image").indices.values()):
        detected = rows[~true[rows]]
        overlap = overlaps(corners[detected], corners[rows[true[rows]]])
        for place in np.flatnonzero((overlap > LEAST_OVERLAP).any(1)):
            lesion = overlap[place].argmax()
            if overlap[place, lesion] > LEAST_OVERLAP:
                hit[detected[place]], overlap[:, lesion] = True, 0
    return hit


def _average_precision(hits: NDArray[np.bool_], lesions: float) -> float:
    """Return COCO's mean of the best precision at 101 recalls, from hits in order of score."""
    if not lesions:
        return np.nan
    found = hits.cumsum()
    precision = np.append(found / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(found / lesions, RECALLS)].mean())
