"""Soft-edged shapes and textures in a patient's own coordinates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Field = NDArray[np.float64]


@dataclass(frozen=True)
class Canvas:
    """Each pixel's place: x towards the patient's left, y towards the back, about -1 to 1."""

    x: Field
    y: Field
    pixel: float
    """The width of a pixel in those units."""

    def radius(self, x: float, y: float, width: float, height: float, power: float = 2) -> Field:
        """Return the distance from a point, 1 on the rim of the (super)ellipse around it."""
        across, down = np.abs(self.x - x) / width, np.abs(self.y - y) / height
        radius: Field = (across**power + down**power) ** (1 / power)
        return radius

    def within(self, distance: Field) -> Field:
        """Return the share of each pixel that lies where `distance` is negative."""
        return (0.5 - distance / self.pixel).clip(0, 1)

    def ellipse(self, x: float, y: float, width: float, height: float) -> Field:
        return self.within((self.radius(x, y, width, height) - 1) * min(width, height))

    def texture(self, random: np.random.Generator, cells: int) -> Field:
        """Return smooth noise of about unit spread that changes `cells` times across the slice."""
        size = len(self.x)
        weights = ndimage.gaussian_filter1d(
            np.eye(cells)[np.arange(size) * cells // size], size / cells / 2, axis=0
        )
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        noise: Field = weights @ random.standard_normal((cells, cells)) @ weights.T
        return noise


def paint(density: Field, shape: Field, value: float | Field) -> None:
    """Lay `value` over `density` where `shape` covers it."""
    density += shape * (value - density)
