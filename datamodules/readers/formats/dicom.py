"""DICOM files, single or multi-frame."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import IO, Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_modality_lut
from pydicom.pixels.utils import iter_pixels

from ...cache import digest
from .. import limits
from .compression import unpacking
from .header import NOT_AXIAL, PHANTOM, Header, is_axial, orient
from .intensity import AIR, HOUNSFIELD, WHITES, is_chest, scale_of

CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage)
NO_SLICES = {
    "scouts": r"LOCALIZER|SCOUT|TOPOGRAM",
    "dose reports and screen captures": r"SCREEN.SAVE|DOSE.?(INFO|REPORT)|CT_SOM\d.PROT",
    "projections and renderings": r"\b(MIP|MINIP|VRT)\b",
}
"""By what `ImageType` says."""
LUNG_KERNEL = re.compile(r"LUNG|^(B[A-Z]?|I)[5-8]\d|^FC5\d|^Y[A-F]$")
"""The sharp kernels of GE, Siemens, Canon and Philips."""


def header(stream: IO[bytes]) -> Header:
    data = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
    if kind := _no_slice(data):
        return Header("DICOM", left_out=kind)
    frames = int(data.get("NumberOfFrames") or 1)
    limits.check_volume(frames, data.Rows * data.Columns)
    known = Header(
        "DICOM",
        frames=frames,
        phantom=data.get("Manufacturer") == PHANTOM,
        patient=_text(data, "PatientID"),
        accession=_text(data, "AccessionNumber"),
        study=digest(_text(data, "StudyInstanceUID"))[:16],
        series=digest(_text(data, "SeriesInstanceUID"), _text(data, "SeriesNumber"))[:16],
        acquisition=_text(data, "AcquisitionNumber"),
        instance=int(data.get("InstanceNumber") or 0),
        scanner=f"{_text(data, 'Manufacturer')} {_text(data, 'ManufacturerModelName')}".strip(),
        institution=digest(_text(data, "InstitutionName").casefold())[:4],
        original="ORIGINAL" in _text(data, "ImageType"),
        lung_kernel=bool(LUNG_KERNEL.search(_text(data, "ConvolutionKernel").upper()))
        or "LUNG" in _text(data, "SeriesDescription").upper(),
        compressed=_syntax(data).is_compressed,
    )
    return _located(known, data)


def frames(stream: IO[bytes], indices: Sequence[int]) -> Iterator[tuple[NDArray[Any], str, str]]:
    """Yield these frames as stored, each with its scale and encoding."""
    data = pydicom.dcmread(stream, force=True)
    if "PixelData" not in data:
        raise ValueError("it is cut short")
    data.file_meta.TransferSyntaxUID = syntax = _syntax(data)
    decoded = iter_pixels(data, indices=indices)
    for index in indices:
        with unpacking(syntax.name) if syntax.is_compressed else nullcontext():
            stored = next(decoded)
        rescale = _group(data, index, "PixelValueTransformationSequence")
        yield *_values(stored.astype(np.float32), data, rescale), "DICOM"


def _syntax(data: Dataset) -> uid.UID:
    little_endian = data.original_encoding[1]
    bare = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
    return uid.UID(data.file_meta.get("TransferSyntaxUID") or bare)


def _no_slice(data: Dataset) -> str:
    kind = data.file_meta.get("MediaStorageSOPClassUID") or data.get("SOPClassUID")
    is_ct = kind in CT_CLASSES
    is_other = "Modality" in data or kind == uid.MediaStorageDirectoryStorage
    if "BitsStored" not in data and (is_ct or not is_other):
        raise ValueError("its header is cut short")
    for what, pattern in NO_SLICES.items():
        if re.search(pattern, _text(data, "ImageType").upper()):
            return what
    if "Rows" not in data:
        return "DICOM reports and directories"
    if (data.get("Modality") or "CT") != "CT":
        return "DICOM pictures that are not CT"
    oriented = _group(data, 0, "PlaneOrientationSequence").get("ImageOrientationPatient")
    if "MONOCHROME" not in data.PhotometricInterpretation or not (is_ct or oriented):
        return "dose reports and screen captures"
    if _text(data, "BodyPartExamined").upper() in ("HEAD", "BRAIN", "SKULL", "SINUS"):
        return "pictures of the head"
    unit = _text(_group(data, 0, "PixelValueTransformationSequence"), "RescaleType").upper()
    return "" if re.match("HU|HOUNS|US|NORM|$", unit) else "maps in other units than Hounsfield's"


def _located(known: Header, data: Dataset) -> Header:
    oriented, placed = [], True
    for index in range(known.frames):
        cosines = _group(data, index, "PlaneOrientationSequence").get("ImageOrientationPatient")
        if not cosines:
            return known._replace(
                assumed="DICOM files that give no orientation are taken as stored"
            )
        spacing = _group(data, index, "PixelMeasuresSequence").get("PixelSpacing") or (1, 1)
        place = _group(data, index, "PlanePositionSequence")
        # A position that all frames of a file share says nothing about any but the first.
        position = place.get("ImagePositionPatient")
        placed &= bool(position) and (known.frames == 1 or place is not data)
        across, down = np.array(cosines, float).reshape(2, 3)
        if not is_axial(down, across):
            return Header("DICOM", left_out=NOT_AXIAL)
        steps = down * float(spacing[0]), across * float(spacing[1])
        first = np.array(position or (0, 0, 0), float)
        oriented.append(orient(first, *steps, (data.Rows, data.Columns)))
    turns, planes, shapes = zip(*oriented, strict=True)
    if len(set(turns)) > 1:
        raise ValueError("its frames differ in orientation")
    return known._replace(turn=turns[0], planes=planes if placed else (), shape=shapes[0])


def _values(stored: NDArray[np.float32], data: Dataset, rescale: Dataset) -> tuple[Any, str]:
    def rescaled(stored: NDArray[np.float32]) -> NDArray[Any]:
        if data.get("ModalityLUTSequence"):
            return apply_modality_lut(stored.astype(np.int32), data).astype(np.float32)
        return stored * float(rescale.get("RescaleSlope") or 1) + intercept

    intercept, padding = float(rescale.get("RescaleIntercept") or 0), _padding(stored, data)
    values, inverted = rescaled(stored), data.PhotometricInterpretation == "MONOCHROME1"
    # Converters write an intercept of 0 whatever the pixels are.
    scale = HOUNSFIELD if intercept else scale_of(values)
    if scale in WHITES:
        return (WHITES[scale] - values if inverted else values), scale
    if not inverted:
        return (np.where(padding, AIR, values) if scale == HOUNSFIELD else values), scale
    # By the standard MONOCHROME1 changes the display only, but some writers invert the values.
    mirror = -1 if data.PixelRepresentation else 2**data.BitsStored - 1
    for candidate in (values, rescaled(mirror - stored)):
        hounsfield = np.where(padding, AIR, candidate)
        if is_chest(hounsfield) and np.median(hounsfield[0]) < -500:
            return hounsfield, HOUNSFIELD
    raise ValueError("it is MONOCHROME1, and shows air and tissue neither as stored nor inverted")


def _padding(stored: NDArray[np.float32], data: Dataset) -> NDArray[np.bool_]:
    ends = [data.get(key) for key in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    # Signed padding values are often written as unsigned.
    marks = np.array([end for end in ends if isinstance(end, int)], np.int64)
    marks = marks.astype(np.int16 if data.PixelRepresentation else np.uint16)
    padding: NDArray[np.bool_] = np.zeros(stored.shape, bool)
    if len(marks):
        padding = (marks.min() <= stored) & (stored <= marks.max())
    # Padding reaches a corner. Elsewhere alone, it is tissue that happens to have this value.
    return padding & bool(padding[[0, 0, -1, -1], [0, -1, 0, -1]].any())


def _group(data: Dataset, frame: int, name: str) -> Dataset:
    """Return where a frame's attributes stand: with it, with all frames, or at the top."""
    for holder, index in (("PerFrame", frame), ("Shared", 0)):
        groups = data.get(f"{holder}FunctionalGroupsSequence")
        if groups and groups[index].get(name):
            found: Dataset = groups[index][name][0]
            return found
    return data


def _text(data: Dataset, keyword: str) -> str:
    value = data.get(keyword) or ""
    return (
        " ".join(value) if isinstance(value, pydicom.multival.MultiValue) else str(value)
    ).strip()
