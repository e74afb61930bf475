"""Lesion masks, laid over their slices."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from . import nifti
from .header import Header, Plane

Mask = NDArray[np.bool_]


def resampled(
    stream: IO[bytes], header: Header, planes: Sequence[Plane], shape: Sequence[int]
) -> Iterator[Mask]:
    """Yield a NIfTI mask as it falls on each slice, whatever its own axes, spacing or extent."""
    marked = np.empty(header.voxels[::-1], bool)
    for index, values in enumerate(nifti.frames(stream, range(len(marked)), axis=2)):
        if values.min() < -0.5:
            raise ValueError("it has negative values, so it is no mask")
        marked[index] = values.T >= 0.5
    to_voxels = np.linalg.inv(header.affine)[2::-1]
    for plane in planes:
        corner, down, across = np.array(plane) / [[1], [shape[0]], [shape[1]]]
        steps = to_voxels[:, :3] @ np.column_stack([np.zeros(3), down, across])
        first = to_voxels @ [*(corner + (down + across) / 2), 1]
        yield ndimage.affine_transform(
            marked.view(np.uint8), steps, first, (1, *shape), order=0, mode="grid-constant"
        )[0].astype(bool)
