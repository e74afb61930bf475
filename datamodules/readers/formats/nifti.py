"""NIfTI volumes, read a slab at a time."""

import gzip
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import IO, Any

import nibabel
import numpy as np
from numpy.typing import NDArray

from .. import limits
from .header import NOT_AXIAL, PHANTOM, Header, is_axial, orient
from .intensity import WHITES, scale_of

SLAB = 16
TO_DICOM = np.diag([-1.0, -1, 1, 1])
"""NIfTI's axes point right and forwards, DICOM's left and backwards."""


def header(stream: IO[bytes]) -> Header:
    image, _ = _load(stream)
    if np.prod(image.shape[3:]) > 1 or image.get_data_dtype().names:
        raise ValueError(f"it is not one grey volume: its shape is {image.shape}")
    voxels = (*image.shape, 1, 1)[:3]
    known = Header("NIfTI", phantom=PHANTOM.encode() in image.header["descrip"].item())
    stated = image.header["sform_code"] or image.header["qform_code"]
    if not stated or np.array_equal(image.affine, np.eye(4)):
        if voxels[0] != voxels[1] == voxels[2]:
            raise ValueError(
                f"it has no real affine, and its shape {voxels} puts the slices first, where "
                "NIfTI has them last"
            )
        known = known._replace(assumed="NIfTI files without a real affine may not be upright")
    known = located(known._replace(voxels=voxels), TO_DICOM @ image.affine)
    sample = np.unique(np.linspace(0, known.frames - 1, 5).astype(int))
    values = [_slab(image, known.axis, index, index + 1)[0, ::2, ::2] for index in sample]
    known = known._replace(scale=scale_of(np.array(values)))
    if known.scale in WHITES and len(np.unique(values)) <= 2:
        return known._replace(left_out="volumes of only two values, which are masks and no scans")
    return known


def located(known: Header, affine: NDArray[np.float64]) -> Header:
    """Fill in the geometry that an affine into DICOM's axes gives."""
    steps, origin = affine[:3, :3].T, affine[:3, 3]
    if not abs(np.linalg.det(steps)) > 0:
        raise ValueError("its affine is singular")
    spacing = np.linalg.norm(steps, axis=1)
    axis = int(np.argmax(np.abs(steps[:, 2]) / spacing))
    down, across = np.delete(steps, axis, 0)
    frames, shape = known.voxels[axis], np.delete(known.voxels, axis).tolist()
    limits.check_volume(frames, shape[0] * shape[1])
    oriented = [orient(origin + n * steps[axis], down, across, shape) for n in range(frames)]
    # Axial cuts through a stack of thick coronal slices are stripes.
    fine, coarse = sorted(np.delete(spacing, axis))
    usable = is_axial(down, across) and coarse < 2.5 * fine and min(shape) > 2
    return known._replace(
        left_out="" if usable else NOT_AXIAL,
        frames=frames,
        turn=oriented[0][0],
        planes=[plane for _, plane, _ in oriented],
        shape=oriented[0][2],
        affine=affine.tolist(),
        axis=axis,
    )


def frames(stream: IO[bytes], indices: Sequence[int], axis: int) -> Iterator[NDArray[Any]]:
    """Yield these slices, whose indices ascend, as stored."""
    image, unpacked = _load(stream)
    # Across the stored order, every slab costs a pass through the file.
    depth = SLAB if axis == 2 else 4 * SLAB
    for _, near in groupby(indices, lambda index: index // depth):
        wanted = np.array(list(near))
        yield from _slab(image, axis, wanted[0], wanted[-1] + 1)[wanted - wanted[0]]
    if indices[-1] == (*image.shape, 1)[axis] - 1:
        # gzip compares its checksum only on reaching the end.
        unpacked.read(2**20)


def unzipped(stream: IO[bytes]) -> Any:
    stream.seek(0)
    packed = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    return gzip.GzipFile(fileobj=stream) if packed else stream


def _load(stream: IO[bytes]) -> tuple[Any, IO[bytes]]:
    unpacked = unzipped(stream)
    kind = nibabel.Nifti2Image if unpacked.read(8)[4:7] == b"n+2" else nibabel.Nifti1Image
    unpacked.seek(0)
    return kind.from_stream(unpacked), unpacked


def _slab(image: Any, axis: int, start: int, stop: int) -> NDArray[Any]:
    voxels = image.dataobj.reshape((*image.shape, 1, 1)[:3])
    slab: NDArray[Any] = voxels[(*[slice(None)] * axis, slice(start, stop))]
    return np.moveaxis(slab, axis, 0)
