"""Axes with round ticks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..metrics import Array
from ..text import number

MOST_TICKS = 6


class Axis(NamedTuple):
    """Runs from `start` at the left, or the bottom, to `end`."""

    title: str
    start: float
    end: float
    ticks: dict[float, str]
    log: bool = False

    def share(self, values: ArrayLike) -> Array:
        """Return how far along the axis these lie, from 0 to 1."""
        scale = np.log if self.log else np.asarray
        start, end = scale([self.start, self.end])
        return np.asarray((scale(values) - start) / (end - start), float)


def linear(title: str, values: ArrayLike = (0, 1)) -> Axis:
    """Return an axis that holds these values and ends on ticks."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if math.isclose(low, high, abs_tol=1e-6):
        low, high = min(low, 0), max(high, 1)
    least = (high - low) / (MOST_TICKS - 1)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [count * step for count in range(first, last + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: number(tick, "zg") for tick in ticks})


def logarithmic(title: str, values: ArrayLike) -> Axis:
    """Return an axis of powers of ten that holds these positive values."""
    exponents = np.log10(values)
    first, last = math.floor(exponents.min()), math.floor(exponents.max()) + 1
    ticks = 10.0 ** np.arange(last, first - 1, -math.ceil((last - first + 1) / MOST_TICKS))
    return Axis(title, 10.0**first, 10.0**last, {tick: f"{tick:,g}" for tick in ticks}, log=True)


def fitting(title: str, values: ArrayLike) -> Axis:
    """Return an axis from zero, or a logarithmic one if small values would be lost on that."""
    if 0 < 20 * np.min(values) < np.max(values):
        return logarithmic(title, values)
    return linear(title, np.append(values, 0))


def categories(names: Sequence[str]) -> Axis:
    """Return a vertical axis with the first name at 0, at the top."""
    return Axis("", len(names) - 0.5, -0.5, dict(enumerate(names)))
