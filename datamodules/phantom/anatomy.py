"""A healthy chest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .canvas import Canvas, Field, paint

AIR, FAT, MUSCLE, BLOOD, MARROW, BONE = -1000, -100, 45, 50, 220, 750


class Section(NamedTuple):
    """One level of a chest."""

    density: Field
    lungs: Field
    """The share of each pixel that is lung."""
    wall: Field
    """0 in the middle of the chest, 1 at the pleura."""


@dataclass(frozen=True)
class Chest:
    """What stays the same through one patient's slices."""

    width: float
    depth: float
    fat: float
    heart: float
    lung_density: float
    vessels: Field
    """(segments, 6): start x and y, end x and y, radius, and the level where each shows best."""

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Chest":
        return cls(
            width=random.uniform(0.68, 0.76),
            depth=random.uniform(0.48, 0.57),
            fat=random.uniform(0.03, 0.09),
            heart=random.uniform(0.85, 1.15),
            lung_density=random.normal(-850, 20),
            vessels=_vessel_trees(random),
        )

    def section(self, canvas: Canvas, level: float, random: np.random.Generator) -> Section:
        """Return the slice at `level`, which runs from -1 near the carina to 1 at the heart."""
        density = np.full_like(canvas.x, AIR)
        wall = canvas.radius(0, 0, self.width, self.depth, 2.4)
        self._paint_body(density, canvas, wall, level)

        heart_size = self.heart * (1 + 0.15 * level)
        heart = canvas.ellipse(0.07, -0.17, 0.23 * heart_size, 0.21 * heart_size)
        aorta = canvas.ellipse(0.1, self.depth - 0.29, 0.065, 0.065)
        back = canvas.ellipse(0, self.depth - 0.07, 0.15, 0.2)
        septum = canvas.within(np.abs(canvas.x - 0.01) - 0.075 - 0.06 * canvas.y)
        lungs = canvas.within((wall - 1) * self.depth)
        for organ in (heart, aorta, back, septum):
            lungs *= 1 - organ

        # Lung is denser towards the back, where it lies under its own weight.
        tissue = self.lung_density + 35 * canvas.y + 10 * canvas.texture(random, 40)
        paint(tissue, self._vessels(canvas, level), -80)
        paint(density, lungs, tissue)
        paint(density, np.maximum(heart, aorta), BLOOD)
        for side in (-1, 1):
            paint(density, canvas.ellipse(side * (0.09 + 0.03 * level), 0.09, 0.035, 0.025), AIR)
        self._paint_spine(density, canvas)
        return Section(density, lungs, wall)

    def _paint_body(self, density: Field, canvas: Canvas, wall: Field, level: float) -> None:
        outside = (wall - 1) * self.depth
        table = np.abs(canvas.y - 1.45 * self.depth - 0.06 + 0.12 * canvas.x**2)
        paint(density, canvas.within(table - 0.012), 150)
        paint(density, canvas.within(outside - 0.11 - self.fat), FAT)
        paint(density, canvas.within(outside - 0.11), MUSCLE)
        around = np.arctan2(np.abs(canvas.x), canvas.y)
        ribs = (3 * np.sin(13 * around + level) - 0.5).clip(0, 1)
        paint(density, canvas.within(np.abs(outside - 0.04) - 0.018) * ribs, BONE)
        paint(density, canvas.ellipse(0, -self.depth - 0.045, 0.08, 0.025), 2 * MARROW)

    def _paint_spine(self, density: Field, canvas: Canvas) -> None:
        y = self.depth - 0.12
        paint(density, canvas.ellipse(0, y + 0.2, 0.02, 0.08), BONE)
        paint(density, canvas.ellipse(0, y + 0.13, 0.13, 0.035), BONE)
        paint(density, canvas.ellipse(0, y, 0.09, 0.085), BONE)
        paint(density, canvas.ellipse(0, y, 0.075, 0.07), MARROW)
        paint(density, canvas.ellipse(0, y + 0.115, 0.035, 0.035), MUSCLE)

    def _vessels(self, canvas: Canvas, level: float) -> Field:
        shown = np.zeros_like(canvas.x)
        for x0, y0, x1, y1, radius, best in self.vessels[np.abs(self.vessels[:, 5] - level) < 0.8]:
            near = np.nonzero(np.abs(canvas.x - x0) + np.abs(canvas.y - y0) < 0.3)
            x, y, dx, dy = canvas.x[near] - x0, canvas.y[near] - y0, x1 - x0, y1 - y0
            along = ((x * dx + y * dy) / (dx * dx + dy * dy)).clip(0, 1)
            vessel = canvas.within(np.hypot(x - along * dx, y - along * dy) - radius)
            shown[near] = np.maximum(shown[near], vessel * (1 - abs(best - level) / 0.8) ** 0.5)
        return shown


def _vessel_trees(random: np.random.Generator) -> Field:
    """Grow forking, narrowing vessels out of both hila."""
    tips = [
        (0.17 * side, 0.05, np.arctan2(rise, side), 0.013, random.uniform(-1, 1))
        for side in (-1, 1)
        for rise in (-1.3, -0.1, 0.7, 2.5)
    ]
    segments = []
    while tips:
        x, y, heading, radius, level = tips.pop()
        length = random.uniform(0.08, 0.16)
        end = (x + length * np.cos(heading), y + length * np.sin(heading))
        segments.append((x, y, *end, radius, level))
        if radius > 0.003:
            turns = random.uniform(0.15, 0.7, 2) * (-1, 1)
            tips += [(*end, heading + t, radius * 0.6, random.normal(level, 0.6)) for t in turns]
    return np.array(segments)
