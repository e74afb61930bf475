"""Patients, as three scanners see them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .anatomy import AIR, Chest
from .canvas import Canvas, Field
from .lesions import covid_lesions, look_alikes


class Scanner(NamedTuple):
    """What sets a site apart. Every site has as many ill patients as healthy ones."""

    site: str
    noise: float
    blur: float
    """In pixels of a 128 px slice."""
    gain: float
    offset: float
    field_of_view: float
    table_height: float

    def canvas(self, size: int, random: np.random.Generator) -> Canvas:
        """Lay a patient on the table, a little askew."""
        reach = self.field_of_view * random.uniform(0.97, 1.03)
        down, across = (np.indices((size, size)) * 2 + 1.0 - size) * reach / size
        across += random.normal(0, 0.015)
        down += random.normal(self.table_height, 0.015)
        tilt = random.normal(0, 0.04)
        cos, sin = np.cos(tilt), np.sin(tilt)
        return Canvas(cos * across - sin * down, sin * across + cos * down, 2 * reach / size)

    def measure(self, density: Field, random: np.random.Generator) -> NDArray[np.int16]:
        noisy = density + random.normal(0, self.noise, density.shape)
        blurred = ndimage.gaussian_filter(noisy, self.blur * len(density) / 128)
        measured = AIR + self.offset + self.gain * (blurred - AIR)
        return np.asarray(np.rint(measured.clip(-1024, 3071)), np.int16)


SCANNERS = (
    Scanner("site-a", noise=20, blur=0.5, gain=1, offset=0, field_of_view=0.98, table_height=0),
    Scanner(
        "site-b", noise=55, blur=0.3, gain=0.85, offset=130, field_of_view=0.82, table_height=0
    ),
    Scanner(
        "site-c", noise=35, blur=0.8, gain=1.15, offset=-20, field_of_view=1.05, table_height=-0.06
    ),
)


class Scan(NamedTuple):
    """One patient's slices, head first and upright."""

    patient: str
    site: str
    label: int
    hounsfield: NDArray[np.int16]
    """(slices, size, size)."""
    masks: NDArray[np.uint8]
    """(slices, size, size): 1 on ground glass, 2 on consolidation."""


def phantom_scans(
    seed: int = 0, patients: int = 50, slices: int = 4, size: int = 128
) -> Iterator[Scan]:
    """Generate `patients` patients at each site. Every slice of an ill one shows a lesion."""
    for site, scanner in enumerate(SCANNERS):
        for number in range(patients):
            random = np.random.default_rng([seed, site, number])
            yield _scan(f"{scanner.site}-{number:03}", scanner, number % 2, slices, size, random)


def _scan(
    patient: str, scanner: Scanner, label: int, slices: int, size: int, random: np.random.Generator
) -> Scan:
    chest, canvas = Chest.draw(random), scanner.canvas(size, random)
    harmless = look_alikes(chest, random)
    lesions = covid_lesions(chest, random) if label else []
    hounsfield = np.empty((slices, size, size), np.int16)
    masks = np.zeros((slices, size, size), np.uint8)
    for z, level in enumerate(np.linspace(-0.4, 0.4, slices) + random.uniform(-0.5, 0.5)):
        section = chest.section(canvas, level, random)
        for opacity in harmless:
            opacity.paint(section, canvas, level)
        for lesion in sorted(lesions, key=lambda lesion: lesion.kind):
            masks[z][lesion.paint(section, canvas, level)] = lesion.kind
        hounsfield[z] = scanner.measure(section.density, random)
    return Scan(patient, scanner.site, label, hounsfield, masks)
