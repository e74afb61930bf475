"""The three public data sets, recognised by their files.

Their names and pictures may be published, so anything but the complete set is a user's cohort.
"""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from fnmatch import filter as matching
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError
from .decoder import Decoder
from .entries import Entry
from .files import File, natural
from .formats.header import Header
from .manifest import manifest_entries
from .paths import Paths
from .scans import DOCUMENTS, Frame, read_headers
from .sheets import Row


class PublicSet(NamedTuple):
    """A known data set, in one of the forms in which it is passed around."""

    name: str
    landmark: str
    """A file that it holds."""
    contents: dict[str, int]
    """How many files match each pattern."""
    credit: str
    entries: Callable[[Paths, Decoder], list[Entry]] | None = None
    """Reads it, if the general layouts cannot."""

    def own(self, files: Sequence[File]) -> set[str]:
        """Return the names of its images and masks, if exactly those are among `files`."""
        found = [matching([file.name for file in files], pattern) for pattern in self.contents]
        complete = list(map(len, found)) == list(self.contents.values())
        return {name for names in found for name in names} if complete else set()

    def roots(self, files: Sequence[File]) -> Iterator[str]:
        """Yield the folders that may hold it: the landmark's, and the one above."""
        for file in files:
            if _ends_in(file, self.landmark):
                root = file.name.removesuffix(self.landmark)
                yield from (root, "".join(root[:-1].rpartition("/")[:2]))


def _ends_in(file: File, ending: str) -> bool:
    return file.name.endswith(f"/{ending}") or file.name == ending


def data_sets(files: list[File]) -> Iterator[tuple[PublicSet | None, list[File]]]:
    """Yield each complete public set's files, named from its own folder; then the others."""
    found = False
    for known in PUBLIC_SETS:
        for root in dict.fromkeys(known.roots(files)):
            inside = [File(f.name[len(root) :], *f[1:]) for f in files if f.name.startswith(root)]
            if known.own(inside):
                found, files = True, [file for file in files if not file.name.startswith(root)]
                yield known, inside
    if not found or any(file.suffix not in DOCUMENTS for file in files):
        # An incomplete set is still read in its own way, which tells what is missing.
        partial = (known for known in PUBLIC_SETS if known.entries and [*known.roots(files)])
        yield next(partial, None), files


def _needed(ending: str, paths: Paths) -> File:
    for file in paths.files:
        if _ends_in(file, ending):
            return file
    raise DataError(f"{paths.files[0].path}: its data set lacks {ending}. Download that as well.")


def _covid_ct(paths: Paths, decoder: Decoder) -> list[Entry]:
    workbook = _needed("COVID-CT-MetaInfo.xlsx", paths)
    covid = pd.read_excel(io.BytesIO(workbook.read()), dtype=str)[["File name", "Patient ID"]]
    listing = io.BytesIO(_needed("NonCOVID-CT-MetaInfo.csv", paths).read())
    others = pd.read_csv(listing, dtype=str)[["image name", "patient id"]]
    rows = []
    for label, kind, sheet in ((1, "COVID", covid), (0, "NonCOVID", others)):
        # The workbook leaves `.png` off some names.
        patient = {name.removesuffix(".png"): id_.strip() for name, id_ in sheet.dropna().values}
        for split in ("train", "val", "test"):
            file = _needed(f"Data-split/{kind}/{split}CT_{kind}.txt", paths)
            for number, name in enumerate(file.read().decode().splitlines(), 1):
                image = f"Images-processed/CT_{kind}/{name}"
                cells = {"image": image, "patient": patient.get(name.removesuffix(".png"), "")}
                rows += [Row(f"{file}, row {number}", cells | {"split": split}, label)] * bool(name)
    rows.sort(key=lambda row: natural(row.cells["image"]))
    return manifest_entries([(workbook, row) for row in rows], paths, decoder)


def _medseg(paths: Paths, decoder: Decoder) -> list[Entry]:
    volumes = [
        (_needed(f"rp_im/{n}.nii.gz", paths), _needed(f"rp_msk/{n}.nii.gz", paths))
        for n in range(1, 10)
    ]
    stack, masks = _needed("tr_im.nii.gz", paths), _needed("tr_mask.nii.gz", paths)
    headers = read_headers([stack, masks, *(image for image, _ in volumes)], decoder)
    decoder.findings.stop_if_problems()
    # Model-labelled: volumes 2 and 3, and 6 and 7, look like one person each.
    entries = [
        Entry(frames, True, patient=f"radiopaedia-{person}", site="radiopaedia", mask=mask)
        for (image, mask), person in zip(volumes, "ABBCDEEFG", strict=True)
        if (frames := [Frame(image, headers[image], n) for n in range(headers[image].frames)])
    ]
    # The stack is not a patient but 100 unrelated slices, whose cases a sheet gives.
    cases = _needed("Test-Images-Clinical-Details.csv", paths).read().decode(errors="replace")
    header, mask_header = _transposed(headers[stack]), _transposed(headers[masks])
    for case, number, *_ in filter(lambda line: len(line) > 1, csv.reader(cases.splitlines())):
        if case.isdigit() and number.isdigit() and int(number) < header.frames:
            entry = Entry([Frame(stack, header, int(number))], False, patient=f"sirm-{case}")
            entry.site, entry.mask, entry.mask_header = "sirm", masks, mask_header
            entries.append(entry)
    if len(entries) != len(volumes) + header.frames:
        raise DataError(
            f"{stack}: its sheet of cases does not list every slice. Download both anew."
        )
    return entries


def _transposed(header: Header) -> Header:
    """Pictures were stacked with x first, so the affine cannot be relied on to be a patient's."""
    from .formats import nifti

    return nifti.located(header, np.eye(4))


MEDSEG = (
    "MedSeg: masks by medicalsegmentation.com/covid19 on images from SIRM and Radiopaedia; "
    "for non-commercial use."
)
PUBLIC_SETS = (
    PublicSet(
        "covid-ct",
        "COVID-CT-MetaInfo.xlsx",
        {"Images-processed/CT_COVID/*": 349, "Images-processed/CT_NonCOVID/*": 397},
        "COVID-CT: Zhao, Zhang, He and Xie, arXiv:2003.13865. The pictures remain the copyright "
        "of the papers they were taken from.",
        _covid_ct,
    ),
    PublicSet(
        "medseg",
        "manifest.csv",
        {"sirm/*/[0-9][0-9][0-9].*": 2 * 98, "radiopaedia/*/[1-9]_z*": 2 * 515},
        MEDSEG,
    ),
    PublicSet(
        "sars-cov-2-ct",
        "non-COVID/Non-Covid (1230).png",
        {"COVID/Covid (*).png": 1252, "non-COVID/Non-Covid (*).png": 1229},
        "SARS-CoV-2 CT: Soares, Angelov et al., doi:10.1101/2020.04.24.20078584; reported as "
        "CC BY-NC-SA 4.0.",
    ),
    # Last, because its parts may lie in several folders beside the other sets.
    PublicSet(
        "medseg",
        "Test-Images-Clinical-Details.csv",
        {"*tr_im.nii.gz": 1, "*tr_mask.nii.gz": 1, "*rp_im/?.nii.gz": 9, "*rp_msk/?.nii.gz": 9},
        MEDSEG,
        _medseg,
    ),
)
