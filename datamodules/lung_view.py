"""A slice cut to its lungs and brought to common grey levels, whatever its framing and window."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .cache import Pixels

GRID = 128
"""The side at which the lungs are looked for."""
SMALLEST_LUNG = 0.015
"""As a share of the body. Smaller dark patches are the windpipe, the gut or lettering."""
SMALLEST_SPAN = 0.15
MARGIN = 0.06
AIR, TISSUE = 25, 225
"""The grey levels that aerated lung and the chest wall are given."""


def lung_view(pixels: Pixels, size: int, blank: bool = False) -> Pixels:
    """Return (size, size). With `blank`, all that lies outside the lungs' outline is tissue grey.

    Where no lung is found, the whole slice stands in for it.
    """
    small = cv2.resize(pixels, (GRID, GRID), interpolation=cv2.INTER_AREA)
    _, bright = cv2.threshold(small, 0, 1, cv2.THRESH_BINARY + cv2.THRESH_OTSU)
    lungs = _lungs(np.asarray(bright))
    outline = _hull(lungs) if lungs.any() else np.ones_like(lungs)
    reach = 2 * round(MARGIN * GRID / 2) + 1
    outline = np.asarray(cv2.dilate(outline, np.ones((reach, reach), np.uint8)))
    grey = pixels.astype(np.float32)
    if lungs.any():
        air, tissue = np.percentile(small[lungs > 0], 10), np.median(small[bright > 0])
        grey = AIR + (grey - air) * (TISSUE - AIR) / max(tissue - air, 1)
    if blank:
        inside = cv2.resize(outline.astype(np.float32), pixels.shape[::-1])
        grey = TISSUE + inside * (grey - TISSUE)
    left, top, width, height = np.array(cv2.boundingRect(outline)) / GRID
    rows = slice(int(top * len(grey)), int(np.ceil((top + height) * len(grey))))
    columns = slice(int(left * grey.shape[1]), int(np.ceil((left + width) * grey.shape[1])))
    kept = grey[rows, columns].clip(0, 255).round().astype(np.uint8)
    method = cv2.INTER_AREA if min(kept.shape) >= size else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(kept, (size, size), interpolation=method))


def _lungs(bright: Pixels) -> Pixels:
    """Mark the large dark patches inside the body, which is the largest bright one made convex."""
    solid = cv2.morphologyEx(bright, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(solid)
    areas = sizes[1:, cv2.CC_STAT_AREA]
    if not len(areas):
        return np.zeros_like(bright)
    body = _hull(np.isin(parts, 1 + np.flatnonzero(areas > 0.2 * areas.max())).view(np.uint8))
    inner = cv2.erode(body, np.ones((7, 7), np.uint8))
    dark = cv2.morphologyEx(inner & (1 - bright), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(dark)
    large = 1 + np.flatnonzero(sizes[1:, cv2.CC_STAT_AREA] > SMALLEST_LUNG * body.sum())
    lungs = np.isin(parts, large).view(np.uint8)
    # A lone patch is the last aerated corner of an opaque lung, and would make a misleading crop.
    return lungs if lungs.any() and _hull(lungs).sum() > SMALLEST_SPAN * body.sum() else 0 * lungs


def _hull(mask: NDArray[np.uint8]) -> Pixels:
    corners = cv2.convexHull(cv2.findNonZero(mask))
    return np.asarray(cv2.fillConvexPoly(np.zeros_like(mask), corners, [1]))
