"""The jobs that are done on a file. Most return what JSON can hold, so that they are done once.

Libraries are imported where they are needed, so a load from the cache pays for none of them.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ... import cache
from ...cache import Pixels
from ...window import Window
from ..files import File
from .header import Header, Plane, Turn, turned
from .intensity import grey
from .lungs import lung_shares

Recipe = tuple[str, Turn, int, str]

PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|BM.{4}\0{4}|GIF8|RIFF.{4}WEBP", re.S)
BARE_DICOM = re.compile(rb"[\x02\x08]\0.\0|\0\x08\0", re.S)
"""A data set with no preamble starts with one of its first tags."""
SCAN_SUFFIXES = {"png", "jpg", "jpeg", "tif", "tiff", "bmp", "webp", "dcm", "dicom", "ima", "nii"}


def read_header(file: File) -> Header:
    """Tell the format from the content: extensions are often missing or wrong."""
    from . import dicom, nifti, pictures

    with file.open() as stream:
        start, inner = stream.read(132), nifti.unzipped(stream).read(348)
        stream.seek(0)
        if start[128:] == b"DICM":
            return dicom.header(stream)
        if PICTURE.match(start):
            return pictures.header(stream)
        if inner[344:347] == b"n+1" or inner[4:7] == b"n+2":
            return nifti.header(stream)
        # Exports name their slices like IM0001, and other files like LOCKFILE.
        expected = file.suffix in SCAN_SUFFIXES or (not file.suffix and re.search(r"\d", file.stem))
        if expected and BARE_DICOM.match(start):
            return dicom.header(stream)
    if expected:
        raise ValueError("it is no DICOM, NIfTI or picture file" if start else "it is empty")
    return Header(left_out="files in a format that covbench does not read")


def read_pixels(
    file: File, recipe: Recipe, indices: Sequence[int], window: Window
) -> Iterator[tuple[Pixels, str, str]]:
    """Yield these frames upright and windowed, with their scale and encoding. Caches nothing."""
    from . import dicom, nifti, pictures

    kind, turn, axis, known_scale = recipe
    with file.open() as stream:
        frames: Iterator[tuple[Any, str, str]]
        if kind == "NIfTI":
            frames = ((each, known_scale, kind) for each in nifti.frames(stream, indices, axis))
        else:
            frames = (dicom if kind == "DICOM" else pictures).frames(stream, indices)
        for values, scale, encoding in frames:
            yield turned(grey(values, scale, window), turn), scale, encoding


def measure_lungs(file: File, recipe: Recipe, frames: int) -> list[tuple[float, float]]:
    """Use the default window whatever the user's, so that the choice of slices stays the same."""
    return [lung_shares(each[0]) for each in read_pixels(file, recipe, range(frames), Window())]


def store_pixels(file: File, recipe: Recipe, indices: Sequence[int], window: Window) -> list[Any]:
    """Return each frame's digest, height, width, scale and encoding."""
    return [
        (cache.store(pixels), *pixels.shape, scale, encoding)
        for pixels, scale, encoding in read_pixels(file, recipe, indices, window)
    ]


def pixels_and_lungs(
    file: File, recipe: Recipe, indices: Sequence[int], window: Window
) -> list[tuple[Pixels, str, tuple[float, float]]]:
    """Return each frame with its encoding and what `measure_lungs` gives. Caches nothing."""
    frames = list(read_pixels(file, recipe, indices, window))
    usual = frames if window == Window() else read_pixels(file, recipe, indices, Window())
    return [
        (pixels, encoding, lung_shares(in_usual_window))
        for (pixels, _, encoding), (in_usual_window, *_) in zip(frames, usual, strict=True)
    ]


def find_boxes(
    file: File, header: Header, planes: Sequence[Plane], shape: Sequence[int]
) -> list[Any]:
    """Return the boxes that a mask gives on each plane, with its height and width there."""
    from ...boxes import boxes_from_mask
    from . import masks, pictures

    found = []
    with file.open() as stream:
        volume = header.format == "NIfTI"
        for mask in (
            masks.resampled(stream, header, planes, shape) if volume else [pictures.mask(stream)]
        ):
            if mask.mean() > 0.6:
                raise ValueError("it marks most of the slice, so its background is not 0")
            found.append((boxes_from_mask(mask), *mask.shape))
    return found
