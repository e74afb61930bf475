"""Which series of a study is used, and which of its slices. Labels play no part."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from .decoder import Decoder
from .formats.decoding import measure_lungs
from .scans import Frame, Scan

LEAST_LUNG = 0.05
"""Air as a share of the body. A scan that never reaches this shows no lung."""
EDGE_OF_LUNG = 0.25
"""The lung ends where it falls below this share of the scan's fullest slice."""
SAME_COVERAGE = 0.7
"""A series covers the lungs if it shows this share of the most that any in its study shows."""
SAMPLE = 12
"""Slices that are looked at to tell how much lung a series shows."""

Shares = dict[str, Sequence[float]]
"""What `lung_shares` gives, by the frame's name."""


def measure(frames: Iterable[Frame], decoder: Decoder) -> Shares:
    frames = list(frames)
    calls = {f.file: (f.file, f.header.recipe, f.header.frames) for f in frames}
    risky = any(frame.header.compressed for frame in frames)
    found = dict(zip(calls, decoder.map(measure_lungs, [*calls.values()], risky), strict=True))
    return {f.name: found[f.file][f.number] if found[f.file] else (0, 0) for f in frames}


def evenly(frames: Sequence[Frame], count: int) -> list[Frame]:
    """Return the middle frame of each of `count` equal stretches."""
    count = min(count, len(frames))
    return [frames[(2 * step + 1) * len(frames) // (2 * count)] for step in range(count)]


def best_series(studies: Sequence[Sequence[Scan]], decoder: Decoder) -> list[Scan]:
    """Of the series that cover a study's lungs, prefer original, lung kernel, then most slices."""
    rivals = [scan for study in studies if len(study) > 1 for scan in study]
    shares = measure((frame for scan in rivals for frame in evenly(scan, SAMPLE)), decoder)

    def best(study: Sequence[Scan]) -> Scan:
        volumes = [_lung_volume(scan, shares) for scan in study]
        enough = SAME_COVERAGE * max(volumes)
        covering = [scan for scan, volume in zip(study, volumes, strict=True) if volume >= enough]
        return max(covering, key=lambda s: (s[0].header.original, s[0].header.lung_kernel, len(s)))

    return [best(study) if len(study) > 1 else study[0] for study in studies]


def with_lung(frames: Sequence[Frame], shares: Shares) -> Sequence[Frame]:
    """Return the frames from the lungs' top to their base, however diseased they are between."""
    air = np.array([shares[frame.name][0] for frame in frames])
    # The bowel and the hollows of the neck hold air too, but lie apart from the lungs.
    stretches = np.cumsum(air < LEAST_LUNG)
    air[air < LEAST_LUNG] = 0
    air[stretches != np.bincount(stretches, air).argmax()] = 0
    shown = np.flatnonzero(air > EDGE_OF_LUNG * air.max())
    return frames[shown[0] : shown[-1] + 1] if len(shown) else []


def _lung_volume(scan: Scan, shares: Shares) -> float:
    share = float(np.mean([shares[frame.name][1] for frame in evenly(scan, SAMPLE)]))
    top, bottom = scan[0].height, scan[-1].height
    if top is None or bottom is None:
        return share * len(scan)
    _, down, across = scan[0].header.planes[0]
    return share * math.hypot(*down) * math.hypot(*across) * (top - bottom)
