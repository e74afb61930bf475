"""What is known of a file before its pixels are decoded."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PHANTOM = "covbench phantom"
"""Written into every exported phantom file, so that its results are never shown as real."""
AXIAL = 0.8
"""The least cosine between a slice's normal and the body's axis. Gantries tilt by 30 degrees."""
NOT_AXIAL = "coronal, sagittal or oblique pictures"

Vector = NDArray[np.float64]
"""In millimetres towards the patient's left, back and head."""
Plane = Sequence[Sequence[float]]
"""An upright slice's top left corner, its left edge from top to bottom, and its top edge."""
Turn = Sequence[bool]
"""Whether to transpose, then to reverse the rows, then to reverse the columns."""


class Header(NamedTuple):
    """It is cached, so it holds no names and no dates. UIDs, which embed dates, are hashed."""

    format: str = ""
    left_out: str = ""
    """What it is, in the plural, if it is not an axial CT slice or volume."""
    frames: int = 1
    turn: Turn = (False, False, False)
    planes: Sequence[Plane] = ()
    """One for each frame, where the file says where they lie."""
    shape: Sequence[int] = ()
    """Height and width when upright."""
    assumed: str = ""
    """What had to be taken on trust."""
    phantom: bool = False

    # Of NIfTI files.
    affine: Sequence[Sequence[float]] = ()
    voxels: Sequence[int] = ()
    axis: int = 2
    """The stored axis along which slices lie."""
    scale: str = ""

    # Of DICOM files.
    patient: str = ""
    accession: str = ""
    study: str = ""
    series: str = ""
    acquisition: str = ""
    instance: int = 0
    scanner: str = ""
    institution: str = ""
    original: bool = False
    lung_kernel: bool = False
    compressed: bool = False
    """GDCM, which unpacks such pixels, aborts the process on some damaged files."""

    @property
    def recipe(self) -> tuple[str, Turn, int, str]:
        """All of it that decoding needs."""
        return self.format, self.turn, self.axis, self.scale


def is_axial(down: Vector, across: Vector) -> bool:
    normal = np.cross(down, across)
    return bool(abs(normal[2]) > AXIAL * np.linalg.norm(normal))


def orient(
    first: Vector, down: Vector, across: Vector, shape: Sequence[int]
) -> tuple[Turn, Plane, Sequence[int]]:
    """Return how to turn a stored slice upright, and its plane and shape then.

    Upright is as radiologists look at it: the chest at the top, the patient's left on the right.
    `first` is the centre of the first stored pixel; `down` and `across` lead to its neighbours.
    """
    corner, down, across = first - (down + across) / 2, down * shape[0], across * shape[1]
    transpose = bool(abs(down[0]) > abs(down[1]))
    if transpose:
        down, across, shape = across, down, shape[::-1]
    if reverse_rows := bool(down[1] < 0):
        corner, down = corner + down, -down
    if reverse_columns := bool(across[0] < 0):
        corner, across = corner + across, -across
    plane = np.round([corner, down, across], 4).tolist()
    return (transpose, reverse_rows, reverse_columns), plane, shape


def turned(pixels: NDArray[Any], turn: Turn) -> NDArray[Any]:
    transpose, reverse_rows, reverse_columns = turn
    pixels = pixels.T if transpose else pixels
    return np.ascontiguousarray(pixels[:: 1 - 2 * reverse_rows, :: 1 - 2 * reverse_columns])


def height_of(plane: Plane) -> float:
    """Return how far towards the head a slice's centre lies."""
    corner, down, across = plane
    return round(corner[2] + (down[2] + across[2]) / 2, 2)
