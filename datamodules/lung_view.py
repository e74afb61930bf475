"""A slice cut to its lungs and brought to common grey levels, whatever its framing and window."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .cache import Pixels
from .framing import Framing

GRID = 128
"""The side at which the lungs are looked for."""
SMALLEST_LUNG = 0.015
"""As a share of the body. Smaller dark patches are the windpipe, the gut or lettering."""
SMALLEST_SPAN = 0.15
"""The least share of the body that the lungs' outline covers."""
MARGIN = 4
"""Cells of the grid that are kept around the lungs."""
AIR, TISSUE = 25, 225
"""The grey levels that aerated lung and the chest wall are given."""


@dataclass(frozen=True)
class LungFraming(Framing):
    """Where no lung is found, the whole slice stands in for it."""

    def apply(self, pixels: Pixels) -> Pixels:
        small, bright, lungs = _surveyed(pixels)
        if not lungs.any():
            return super().apply(pixels)
        air, tissue = np.percentile(small[lungs > 0], 10), np.median(small[bright > 0])
        grey = AIR + (pixels[_around(lungs, pixels)] - air) * (TISSUE - AIR) / max(tissue - air, 1)
        return super().apply(grey.clip(0, 255).round().astype(np.uint8))

    def region(self, pixels: Pixels) -> tuple[slice, slice]:
        """Return the rows and columns of a slice that `apply` shows."""
        *_, lungs = _surveyed(pixels)
        return _around(lungs, pixels) if lungs.any() else (slice(None), slice(None))


def _surveyed(pixels: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """Return the slice on the grid, what is bright in it, and its lungs."""
    small = np.asarray(cv2.resize(pixels, (GRID, GRID), interpolation=cv2.INTER_AREA), np.uint8)
    _, marked = cv2.threshold(small, 0, 1, cv2.THRESH_BINARY + cv2.THRESH_OTSU)
    bright = marked.astype(np.uint8)
    return small, bright, _lungs(bright)


def _around(lungs: Pixels, pixels: Pixels) -> tuple[slice, slice]:
    outline = cv2.dilate(_hull(lungs), np.ones((2 * MARGIN + 1,) * 2, np.uint8))
    left, top, width, height = np.array(cv2.boundingRect(outline)) / GRID
    rows = slice(int(top * len(pixels)), math.ceil((top + height) * len(pixels)))
    return rows, slice(int(left * pixels.shape[1]), math.ceil((left + width) * pixels.shape[1]))


def _lungs(bright: Pixels) -> Pixels:
    """Mark the large dark patches inside the body, which is the largest bright one made convex."""
    solid = cv2.morphologyEx(bright, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(solid)
    areas = sizes[1:, cv2.CC_STAT_AREA]
    if not len(areas):
        return np.zeros_like(bright)
    body = _hull(np.isin(parts, 1 + np.flatnonzero(areas > 0.2 * areas.max())).view(np.uint8))
    inner = cv2.erode(body, np.ones((7, 7), np.uint8)).astype(np.uint8)
    dark = cv2.morphologyEx(inner & (1 - bright), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(dark)
    large = 1 + np.flatnonzero(sizes[1:, cv2.CC_STAT_AREA] > SMALLEST_LUNG * body.sum())
    lungs = np.isin(parts, large).view(np.uint8)
    # A lone patch is the last aerated corner of an opaque lung, and would make a misleading crop.
    return (
        lungs
        if lungs.any() and _hull(lungs).sum() > SMALLEST_SPAN * body.sum()
        else np.zeros_like(lungs)
    )


def _hull(mask: Pixels) -> Pixels:
    corners = cv2.convexHull(cv2.findNonZero(mask))
    return np.asarray(cv2.fillConvexPoly(np.zeros_like(mask), corners, [1]))
