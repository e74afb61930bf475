"""Downloading the public data sets."""

import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import pooch

from .cohort import Cohort
from .errors import DataError
from .readers.layouts import read_cohorts
from .readers.public import PUBLIC_SETS


class Remote(NamedTuple):
    """A file of a data set."""

    name: str
    """Its path in the set's folder."""
    urls: tuple[str, ...]
    md5: str | None = None


class Download(NamedTuple):
    """Where a data set is published."""

    page: str
    files: tuple[Remote, ...]


def _github(name: str, md5: str | None = None) -> Remote:
    owners = ("UCSD-AI4H", "zziyifan")
    urls = (f"https://raw.githubusercontent.com/{each}/COVID-CT/master/{name}" for each in owners)
    return Remote(name, tuple(urls), md5)


def _figshare(name: str, number: int, md5: str | None = None) -> Remote:
    return Remote(name, (f"https://ndownloader.figshare.com/files/{number}",), md5)


KAGGLE = "plameneduardo/sarscov2-ctscan-dataset"
DOWNLOADS = {
    "covid-ct": Download(
        "https://github.com/UCSD-AI4H/COVID-CT (or its fork, https://github.com/zziyifan/COVID-CT)",
        (
            _github("Images-processed/CT_COVID.zip", "302d5a9df44321a6d4dce24db6fada89"),
            _github("Images-processed/CT_NonCOVID.zip", "7d372187a33ae18d1bb5ec63c7cc65cf"),
            _github("COVID-CT-MetaInfo.xlsx"),
            _github("NonCOVID-CT-MetaInfo.csv"),
            *(
                _github(f"Data-split/{kind}/{split}CT_{kind}.txt")
                for kind in ("COVID", "NonCOVID")
                for split in ("train", "val", "test")
            ),
        ),
    ),
    "sars-cov-2-ct": Download(
        f"https://www.kaggle.com/datasets/{KAGGLE} (it may ask you to sign in)",
        (Remote("archive.zip", (f"https://www.kaggle.com/api/v1/datasets/download/{KAGGLE}",)),),
    ),
    "medseg": Download(
        "https://doi.org/10.6084/m9.figshare.13521488 and .13521509",
        (
            _figshare("tr_im.nii.gz", 25953977, "54f82e3a9ac01bf6cc2300ca53d820ae"),
            _figshare("tr_mask.nii.gz", 25953980, "d11996de45d06d332658115d8b3cf6fc"),
            _figshare(
                "Test-Images-Clinical-Details.csv", 25953974, "35aefddbccfbb8fa3dee5be69258cb29"
            ),
            _figshare("rp_im.zip", 25954007),
            _figshare("rp_msk.zip", 25954013),
        ),
    ),
}


def terms(name: str) -> str:
    credit = next(known.credit for known in PUBLIC_SETS if known.name == name)
    return f"Cite, and keep to the terms of: {credit}\nSource: {DOWNLOADS[name].page}"


def fetch_set(name: str, folder: Path) -> Cohort:
    """Download the files that the folder lacks, then read the set to prove that it is complete."""
    download = DOWNLOADS[name]
    pooch.get_logger().setLevel("WARNING")
    if failed := [line for remote in download.files if (line := _fetch(remote, folder))]:
        raise DataError(
            "\n".join(
                [
                    f"{name} could not be downloaded. Get these files by hand from {download.page},"
                    " save them under these names without unpacking them, and repeat this command:",
                    *failed,
                ]
            )
        )
    remedy = f"Delete the folder and repeat this command, or get it by hand from {download.page}."
    try:
        cohorts = read_cohorts(folder)
    except (DataError, ValueError, KeyError) as error:
        raise DataError(f"{error}\n{folder}: is not the complete {name}. {remedy}") from error
    if [cohort.name for cohort in cohorts] != [name]:
        raise DataError(f"{folder}: its files are not those of {name}. {remedy}")
    return cohorts[0]


def _fetch(remote: Remote, folder: Path) -> str:
    """Return "" once the file is there, or else a line that says why it is not."""
    path, causes = folder / remote.name, []
    # pooch would replace it, and it may be something of the user's.
    if path.exists() and remote.md5 and pooch.file_hash(path, "md5") != remote.md5:
        return f"  {path}: is there, but its MD5 is not {remote.md5}; move it away"
    for url in () if path.exists() else remote.urls:
        try:
            known_hash = remote.md5 and f"md5:{remote.md5}"
            pooch.retrieve(url, known_hash, path.name, path.parent, progressbar=sys.stderr.isatty())
        except OSError as error:
            causes.append(str(error))
        except ValueError:
            causes.append(f"{url} sent a file whose checksum is wrong")
        else:
            if not _is_web_page(path):
                return ""
            path.unlink()
            causes.append(f"{url} sent something else, perhaps a page to sign in")
    return f"  {path}: {'; '.join(causes)}" if causes else ""


def _is_web_page(path: Path) -> bool:
    if path.suffix in (".zip", ".xlsx"):
        return not zipfile.is_zipfile(path)
    with path.open("rb") as file:
        return file.read(100).lstrip().startswith(b"<")
