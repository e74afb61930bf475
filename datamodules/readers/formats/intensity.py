"""What a file's numbers mean, where the file does not say."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...cache import Pixels
from ...window import Window

AIR = -1024
"""Anything lower is padding around the field of view, which would give the scanner away."""
HOUNSFIELD = "HU"
OFFSETS = {HOUNSFIELD: 0, "HU+1024": 1024, "HU+32768": 32768}
WHITES = {"0-1": 1, "0-255": 255, "0-65535": 65535}
"""Scales that somebody has windowed already."""


def scale_of(values: NDArray[Any]) -> str:
    """Name the scale of a chest's pixels, or return "" if it is none of those above."""
    values = values[np.isfinite(values)]
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if low <= -500:
        return HOUNSFIELD
    # Resampling overshoots a little. Between the two lie z-scores, which have lost their window.
    if low >= -0.1 and high <= 1.1:
        return "0-1"
    if low >= -25 and 50 < high <= 280:
        return "0-255"
    for name in ("HU+1024", "HU+32768"):
        if is_chest(values.astype(np.float32) - OFFSETS[name]):
            return name
    return "0-65535" if low >= 0 and 2**15 < high < 2**16 else ""


def is_chest(hounsfield: NDArray[Any]) -> bool:
    """Tell whether there is air and soft tissue where they belong, and little denser than bone."""
    air, tissue = np.mean(hounsfield < -500), np.mean(np.abs(hounsfield) < 200)
    return bool(air > 0.02 and tissue > 0.05 and np.mean(hounsfield > 1200) < 0.05)


def grey(values: NDArray[Any], scale: str, window: Window) -> Pixels:
    if scale in OFFSETS:
        return window.apply(np.fmax(values.astype(np.float32) - OFFSETS[scale], AIR))
    if scale in WHITES:
        levels = np.nan_to_num(values.astype(np.float32)) * (255 / WHITES[scale])
        return np.asarray(np.rint(levels.clip(0, 255)), np.uint8)
    raise ValueError(
        f"its values, {np.nanmin(values):g} to {np.nanmax(values):g}, are neither Hounsfield "
        "units nor a picture scaled to 0-1, 0-255 or 0-65535"
    )
