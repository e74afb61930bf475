"""Laying one picture over another, to tell a copy from a neighbouring slice.

Neighbours share their outline. Only a copy also shares its vessels and its noise, everywhere.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ..cache import Pixels
from ..framing import Framing
from .lookalikes import Floats, Lookalike, texture

Warp = NDArray[np.float64]
"""(3, 3): from a point of the copy to the same point of the original, in shares of each."""

FINEST, TILES = 192, 8
SMALLEST = 60
"""In fewer pixels than this, two patients can look the same."""
SAME_OUTLINE = 0.9
SPARED_TILES = 0.1
"""The share of a copy that may differ, under arrows or lettering."""


def outline_warp(original: Floats, copy: Floats, pair: Lookalike) -> Warp | None:
    """Return the warp under which two coarse textures coincide, if there is one."""
    (top, bottom), (left, right) = pair.vertical, pair.horizontal
    width = 1 - left - right
    across = [-width, 0, 1 - right] if pair.mirrored else [width, 0, left]
    guess = np.array([across, [0, 1 - top - bottom, top], [0, 0, 1]])
    correlation, warp = _refined(original, copy, guess)
    return warp if correlation >= SAME_OUTLINE else None


def agreement(original: Pixels, copy: Pixels, warp: Warp) -> float:
    """Return the correlation of fine detail that nine tenths of the picture reach."""
    size = min(*original.shape, *copy.shape, FINEST)
    if size < SMALLEST:
        return 0
    first, second = (Framing(size).apply(each) for each in (original, copy))
    correlation, warp = _refined(texture(first, 1, 2.5), texture(second, 1, 2.5), warp)
    if correlation < 0.8:
        return 0
    # Warped before it is shrunk, so that both pictures alias alike.
    twice = min(*original.shape, *copy.shape, 2 * FINEST)
    first, second = (Framing(twice).apply(each) for each in (original, copy))
    laid = cv2.warpAffine(
        first,
        _in_pixels(warp, twice),
        (twice, twice),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REFLECT,
    )
    laid, second = (Framing(size).apply(np.asarray(each)) for each in (laid, second))
    # A narrow window loses detail for good, so the wider one has to be brought to it.
    both_ways = (_in_greys_of(second, laid), second), (laid, _in_greys_of(laid, second))
    return max(_tile_correlation(*pictures) for pictures in both_ways)


def _refined(original: Floats, copy: Floats, warp: Warp) -> tuple[float, Warp]:
    start, stop = (
        _in_pixels(warp, len(copy)),
        (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 2e-3),
    )
    try:
        correlation, found = cv2.findTransformECC(
            copy, original, start, cv2.MOTION_AFFINE, stop, np.empty(0, np.uint8), 1
        )
    except cv2.error:  # How OpenCV says that the two have nothing in common.
        return 0, warp
    to_pixels = _to_pixels(len(copy))
    return correlation, np.linalg.solve(to_pixels, np.vstack([found, [0, 0, 1]]) @ to_pixels)


def _to_pixels(size: int) -> Warp:
    return np.array([[size, 0, -0.5], [0, size, -0.5], [0, 0, 1]])


def _in_pixels(warp: Warp, size: int) -> Floats:
    return (_to_pixels(size) @ warp @ np.linalg.inv(_to_pixels(size)))[:2].astype(np.float32)


def _in_greys_of(model: NDArray[np.generic], picture: NDArray[np.generic]) -> Floats:
    """Give `picture` the histogram of `model`."""
    wanted, own = (np.bincount(each.ravel(), minlength=256) for each in (model, picture))
    greys = np.flatnonzero(wanted)
    wanted_rank, own_rank = (counts.cumsum() - counts / 2 for counts in (wanted, own))
    return np.asarray(np.interp(own_rank, wanted_rank[greys], greys).astype(np.float32)[picture])


def _tile_correlation(first: NDArray[np.generic], second: NDArray[np.generic]) -> float:
    rim = len(first) // 32
    a, b = (texture(each, 0.7, 1.5, floor=0)[rim:-rim, rim:-rim] for each in (first, second))
    ab, aa, bb = (
        cv2.resize(product, (TILES, TILES), interpolation=cv2.INTER_AREA).ravel()
        for product in (a * b, a * a, b * b)
    )
    # A blank tile is no evidence either way.
    detail = np.minimum(aa, bb)
    weights = detail / (detail + 0.3) + 1e-9
    correlations = ab / np.sqrt(aa * bb + 1e-9)
    return float(np.quantile(correlations, SPARED_TILES, weights=weights, method="inverted_cdf"))
