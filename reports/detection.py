"""Metrics of boxes, over weighted subsets of slices as in `metrics`."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .metrics import THRESHOLD, Array, Values, ratio

CORNERS = ["left", "top", "right", "bottom"]
LEAST_OVERLAP = 0.5
RECALLS = np.linspace(0, 1, 101)
FROC_FALSE_BOXES = 2.0 ** np.arange(-3, 4)
"""The false boxes a slice at which the FROC curve is read: 1/8 to 8."""
SIZES = {"small": (0, 32), "medium": (32, 96), "large": (96, np.inf)}
"""COCO's bands, for the side of a square of the box's area on a 512 px slice."""

Flags = NDArray[np.bool_]


class Matched(NamedTuple):
    """Detections, best score first, and the lesions that they claimed."""

    owner: NDArray[np.intp]
    """Each detection's slice."""
    score: Array
    hit: Flags
    lesion_owner: NDArray[np.intp]
    lesion_size: Array
    lesion_score: Array
    """That of the detection which claimed the lesion, or NaN."""


def detection(boxes: pd.DataFrame, slices: pd.DataFrame, weights: Array) -> Values:
    """Score the true and detected `boxes` on `slices`, all of one repeat."""
    matched = _match(boxes, slices)
    owner, score, hit, lesion_owner, size, lesion_score = matched
    counted, found = score >= THRESHOLD, lesion_score >= THRESHOLD

    def count(owners: NDArray[np.intp]) -> NDArray[np.int64]:
        return np.bincount(owners, minlength=len(slices))

    def recall(lesions: Flags) -> Array:
        claimed = weights @ count(lesion_owner[lesions & found])
        return ratio(claimed, weights @ count(lesion_owner[lesions]))

    lesions = count(lesion_owner)
    return {
        "localised_sensitivity": ratio(
            weights @ (count(lesion_owner[found]) > 0), weights @ (lesions > 0)
        ),
        "false_boxes": ratio(weights @ count(owner[counted & ~hit]), weights.sum(1)),
        "ap50": np.array([_average_precision(hit[w[owner] > 0], w @ lesions) for w in weights]),
        "froc": np.array([_froc(matched, subset > 0).mean() for subset in weights]),
    } | {f"recall_{name}": recall((a <= size) & (size < b)) for name, (a, b) in SIZES.items()}


def froc_curve(boxes: pd.DataFrame, slices: pd.DataFrame) -> Array:
    """Return the share of lesions found at each of `FROC_FALSE_BOXES`, in one repeat."""
    return _froc(_match(boxes, slices), np.ones(len(slices), bool))


def _overlaps(first: Array, second: Array) -> Array:
    """Return the intersection over union of (N, 4) boxes, each with its counterpart."""
    low, high = np.maximum(first, second)[:, :2], np.minimum(first, second)[:, 2:]
    shared = (high - low).clip(min=0).prod(1)
    return ratio(shared, _areas(first) + _areas(second) - shared)


def _areas(corners: Array) -> Array:
    return np.asarray((corners[:, 2:] - corners[:, :2]).prod(1))


def _match(boxes: pd.DataFrame, slices: pd.DataFrame) -> Matched:
    """Let detections claim lesions: best score first, and each lesion once."""
    owners = pd.Index(slices["image"]).get_indexer(pd.Index(boxes["image"]))
    boxes = boxes[[*CORNERS, "score", "width", "height"]].assign(
        owner=owners, true=boxes["kind"] == "true"
    )
    boxes = boxes[owners >= 0].sort_values("score", ascending=False, kind="stable")
    corners, score = boxes[CORNERS].to_numpy(float), boxes["score"].to_numpy(float)
    owner, true = boxes["owner"].to_numpy(np.intp), boxes["true"].to_numpy(bool)

    places = pd.DataFrame({"owner": owner, "place": np.arange(len(boxes))})
    pairs = places[~true].merge(places[true], on="owner")[["place_x", "place_y"]].to_numpy()
    overlap = _overlaps(corners[pairs[:, 0]], corners[pairs[:, 1]])
    pairs, overlap = pairs[overlap > LEAST_OVERLAP], overlap[overlap > LEAST_OVERLAP]
    hit, claimed_at = np.zeros(len(boxes), bool), np.full(len(boxes), np.nan)
    for detected, lesion in pairs[np.lexsort((pairs[:, 1], -overlap, pairs[:, 0]))].tolist():
        if not hit[detected] and np.isnan(claimed_at[lesion]):
            hit[detected], claimed_at[lesion] = True, score[detected]
    size = 512 * np.sqrt(_areas(corners) / (boxes["width"] * boxes["height"]).to_numpy(float))
    return Matched(
        owner[~true], score[~true], hit[~true], owner[true], size[true], claimed_at[true]
    )


def _average_precision(hits: Flags, lesions: float) -> float:
    """Return COCO's mean of the best precision at 101 recalls, from hits in order of score."""
    if not lesions:
        return np.nan
    found = hits.cumsum()
    precision = np.append(found / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(found / lesions, RECALLS)].mean())


def _froc(matched: Matched, slices: Flags) -> Array:
    hits = matched.hit[slices[matched.owner]]
    allowed = np.searchsorted((~hits).cumsum(), FROC_FALSE_BOXES * slices.sum(), "right")
    return ratio(np.append(0, hits.cumsum())[allowed], slices[matched.lesion_owner].sum())
