"""The phantom, written as a user's data would come."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

import nibabel
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset, uid

from .conversion import write_png
from .phantom.scans import Scan
from .readers.formats.header import PHANTOM
from .window import Window

FIELD_OF_VIEW, THICKNESS = 360, 5
"""In millimetres."""

Rows = list[dict[str, object]]


def write_phantom(scans: Iterable[Scan], out: Path, kind: Literal["png", "dicom", "nifti"]) -> None:
    """Write PNG or NIfTI with masks and a manifest, or a DICOM export with a sheet of diagnoses."""
    write: Callable[[Scan, Path], Rows] = {"png": _png, "dicom": _dicom, "nifti": _nifti}[kind]
    rows = [row for scan in scans for row in write(scan, out)]
    sheet = out / ("labels.csv" if kind == "dicom" else "manifest.csv")
    pd.DataFrame(rows).to_csv(sheet, index=False, lineterminator="\n")


def ct_slice(scan: Scan, number: int) -> Dataset:
    """Return a slice as a scanner would store it for a patient lying on their back."""
    data, spacing = Dataset(), FIELD_OF_VIEW / scan.hounsfield.shape[1]
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.set_pixel_data((scan.hounsfield[number] + 1024).astype(np.uint16), "MONOCHROME2", 12)
    data.SOPClassUID, data.Modality = uid.CTImageStorage, "CT"
    data.ImageType = ["ORIGINAL", "PRIMARY", "AXIAL"]
    data.StudyInstanceUID, data.SeriesInstanceUID, data.SOPInstanceUID = (
        uid.generate_uid(entropy_srcs=[PHANTOM, scan.patient, part])
        for part in ("study", "series", str(number))
    )
    data.PatientID, data.InstanceNumber = scan.patient, number + 1
    data.Manufacturer, data.ManufacturerModelName = PHANTOM, scan.site
    data.RescaleSlope, data.RescaleIntercept = 1, -1024
    data.PixelSpacing, data.SliceThickness = [round(spacing, 8)] * 2, THICKNESS
    data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    data.ImagePositionPatient = [0, 0, -THICKNESS * number]
    return data


def volume(slices: NDArray[Any]) -> Any:
    """Return upright (slices, size, size) as a NIfTI image in the same place as `ct_slice`."""
    spacing = FIELD_OF_VIEW / slices.shape[1]
    affine = np.diag([-spacing, -spacing, -THICKNESS, 1])
    image = nibabel.Nifti1Image(slices.T, affine)  # type: ignore[no-untyped-call]
    image.header["descrip"] = PHANTOM
    return image


def _png(scan: Scan, out: Path) -> Rows:
    rows = []
    for number, (hounsfield, mask) in enumerate(zip(scan.hounsfield, scan.masks, strict=True)):
        row = _row(scan, f"{scan.patient}/{number:03}.png")
        write_png(Window().apply(hounsfield), _new(out, row["image"]), phantom=True)
        write_png(mask * np.uint8(127), _new(out, row["mask"]), phantom=True)
        rows.append(row)
    return rows


def _nifti(scan: Scan, out: Path) -> Rows:
    row = _row(scan, f"{scan.patient}.nii.gz")
    volume(scan.hounsfield).to_filename(_new(out, row["image"]))
    volume(scan.masks).to_filename(_new(out, row["mask"]))
    return [row]


def _dicom(scan: Scan, out: Path) -> Rows:
    for number in range(len(scan.hounsfield)):
        path = _new(out, f"{scan.patient}/IM{number:04}")
        ct_slice(scan, number).save_as(path, enforce_file_format=True)
    return [{"Patient ID": scan.patient, "Diagnosis": "COVID-19" if scan.label else "normal"}]


def _row(scan: Scan, name: str) -> dict[str, object]:
    about = {"label": scan.label, "patient": scan.patient, "site": scan.site}
    return {"image": f"images/{name}", "mask": f"masks/{name}", **about}


def _new(out: Path, name: object) -> Path:
    path = out / str(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
