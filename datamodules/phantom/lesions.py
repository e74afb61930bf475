"""COVID-19 opacities, and the harmless ones that resemble them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .anatomy import Chest, Section
from .canvas import Canvas, Field, paint

GROUND_GLASS, CONSOLIDATION = 1, 2
"""The values in a mask."""


@dataclass(frozen=True)
class Opacity:
    """A ragged ball of denser lung."""

    x: float
    y: float
    level: float
    radius: float
    density: float
    """The share of the lung's air that is displaced: about 0.35 in ground glass, 1 when solid."""
    outline: int
    """Seeds the ragged edge, which neighbouring slices share."""

    def paint(self, section: Section, canvas: Canvas, level: float) -> NDArray[np.bool_]:
        """Add this opacity's cut at `level` to the section, and return where it lies."""
        radius = self.radius * (1 - 0.15 * (level - self.level) ** 2)
        random = np.random.default_rng(self.outline)
        distance = canvas.radius(self.x, self.y, radius, radius * random.uniform(0.85, 1.3))
        distance *= 1 + 0.1 * canvas.texture(random, 20)
        shape: Field = ((1.15 - distance) / 0.3).clip(0, 1) * section.lungs
        mottle = 1 + 0.12 * canvas.texture(random, 48)
        paint(section.density, (shape * self.density * mottle).clip(0, 1), 30)
        return shape > 0.5

    @property
    def kind(self) -> int:
        return CONSOLIDATION if self.density > 0.65 else GROUND_GLASS


def covid_lesions(chest: Chest, random: np.random.Generator) -> list[Opacity]:
    """Return peripheral, mostly posterior lesions; a mild case has one that is small and faint."""
    severity = random.beta(1.4, 1.2)
    lesions = []
    for _ in range(1 + random.binomial(4, severity)):
        solid = random.random() < 0.35 * severity
        radius = (0.05 + 0.13 * severity) * random.uniform(0.65, 1.25)
        density = random.uniform(0.75, 0.95) if solid else random.uniform(0.25, 0.4) + severity / 5
        lesions.append(_in_lung(chest, random, random.uniform(0.72, 0.88), radius, density))
    return lesions


def look_alikes(chest: Chest, random: np.random.Generator) -> list[Opacity]:
    """Return nodules and patches of trapped haze, which anyone may have and no mask marks."""
    nodules = [
        _in_lung(chest, random, random.uniform(0.5, 0.9), random.uniform(0.02, 0.04), 0.9)
        for _ in range(random.poisson(0.5))
    ]
    haze = [
        _in_lung(chest, random, 0.8, random.uniform(0.06, 0.13), random.uniform(0.1, 0.3))
        for _ in range(random.poisson(0.5))
    ]
    return nodules + haze


def _in_lung(
    chest: Chest, random: np.random.Generator, outward: float, radius: float, density: float
) -> Opacity:
    angle = random.triangular(-0.8, 0.6, 1.05)
    return Opacity(
        x=random.choice([-1, 1]) * outward * chest.width * np.cos(angle),
        y=outward * chest.depth * np.sin(angle),
        level=random.uniform(-0.6, 0.6),
        radius=radius,
        density=density,
        outline=int(random.integers(2**31)),
    )
