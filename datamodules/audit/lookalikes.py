"""A shortlist of the pictures that each picture could have been made into."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Floats = NDArray[np.float32]
Cut = tuple[float, float]
"""The shares cut from the two ends of an axis."""

WHOLE: Cut = (0, 0)
CUTS: list[Cut] = [WHOLE, (0.02, 0.02), (0.02, 0.06), (0.06, 0.02), (0.06, 0.06)]
CROPS = list(product(CUTS, CUTS))
"""Any crop of up to 8% a side lies within 2% of one of these."""
SKETCH = 24
COMPONENTS = 128
SHORTLIST = 3
SAMPLE = 600
BLOCK = 16


class Lookalike(NamedTuple):
    """`copy` resembles `original` after these cuts, and a mirroring."""

    likeness: float
    original: int
    copy: int
    vertical: Cut
    horizontal: Cut
    mirrored: bool


def texture(picture: NDArray[np.generic], fine: float, coarse: float, floor: float = 0.1) -> Floats:
    """Keep what lies between two scales, at even contrast, so that the window hardly matters.

    What is fainter than one grey level, or than `floor` of the mean energy, stays faint.
    """
    grey = picture.astype(np.float32)
    band = cv2.GaussianBlur(grey, (0, 0), fine) - cv2.GaussianBlur(grey, (0, 0), coarse)
    energy = cv2.GaussianBlur(band * band, (0, 0), coarse)
    return np.asarray(band / np.sqrt(energy + floor * energy.mean() + 1), np.float32)


def lookalikes(textures: Floats) -> list[Lookalike]:
    """Pair each of (pictures, size, size) with its closest few. Each pair is listed once."""
    best = {}
    for found in sorted(_closest(textures)):
        best[frozenset((found.original, found.copy))] = found
    return list(best.values())


def _closest(textures: Floats) -> Iterator[Lookalike]:
    count, shortlist = len(textures), min(SHORTLIST, len(textures) - 1)
    mean, axes = _telling_axes(textures[:: 1 + count // SAMPLE])

    def directions(sketches: Floats) -> Floats:
        points = (sketches - mean) @ axes
        return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-6))

    originals = np.empty((len(CROPS), count, COMPONENTS), np.float32)
    for number, crop in enumerate(CROPS):
        originals[number] = directions(_sketches(textures, *crop))
    for start in range(0, count, BLOCK):
        block = textures[start : start + BLOCK]
        copies = directions(_sketches(np.concatenate([block, block[..., ::-1]]), WHOLE, WHOLE))
        cosines = copies @ originals.reshape(-1, COMPONENTS).T
        by_copy = cosines.reshape(2, len(block), len(CROPS), count).swapaxes(0, 1)
        for copy, poses in enumerate(by_copy, start):
            likeness = poses.max((0, 1))
            likeness[copy] = -np.inf
            for original in np.argpartition(-likeness, shortlist)[:shortlist].tolist():
                mirrored, pose = divmod(int(poses[..., original].argmax()), len(CROPS))
                yield Lookalike(likeness[original], original, copy, *CROPS[pose], bool(mirrored))


def _telling_axes(textures: Floats) -> tuple[Floats, Floats]:
    """Return the mean sketch, and the axes on which pictures differ most and their crops least."""
    middle = _sketches(textures, (0.04, 0.04), (0.04, 0.04))
    slips = np.concatenate([_sketches(textures, *crop) - middle for crop in CROPS])
    centred = middle - middle.mean(0)
    within = slips.T @ slips / len(slips)
    within += (within.diagonal().mean() + 1e-6) * np.eye(len(within), dtype=np.float32)
    _, axes = linalg.eigh(centred.T @ centred, within)
    return middle.mean(0), np.asarray(axes[:, -COMPONENTS:], np.float32)


def _sketches(textures: Floats, vertical: Cut, horizontal: Cut) -> Floats:
    """Crop and shrink (pictures, size, size) to (pictures, SKETCH * SKETCH)."""
    rows, columns = (_sampling(cut, textures.shape[1]) for cut in (vertical, horizontal))
    return (rows @ textures @ columns.T).reshape(len(textures), -1)


def _sampling(cut: Cut, size: int) -> Floats:
    """Return the (SKETCH, size) weights of linear interpolation along what a cut leaves."""
    centres = size * (cut[0] + (1 - sum(cut)) * (np.arange(SKETCH) + 0.5) / SKETCH) - 0.5
    return np.asarray((1 - np.abs(centres[:, None] - np.arange(size))).clip(0), np.float32)
