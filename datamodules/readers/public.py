"""The three public data sets, recognised by their layout."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from natsort import natsorted

from .images import Entry


class PublicSet(NamedTuple):
    """A known data set."""

    name: str
    landmark: str
    """A path that this set's folder holds and no other does."""
    entries: Callable[[Path], list[Entry]]
    credit: str


def _covid_ct(root: Path) -> list[Entry]:
    covid = pd.read_excel(root / "COVID-CT-MetaInfo.xlsx", dtype=str)[["File name", "Patient ID"]]
    others = pd.read_csv(root / "NonCOVID-CT-MetaInfo.csv", dtype=str)[["image name", "patient id"]]
    entries = []
    for label, kind, sheet in ((1, "COVID", covid), (0, "NonCOVID", others)):
        # The workbook leaves `.png` off some names.
        patient = {name.removesuffix(".png"): id_.strip() for name, id_ in sheet.dropna().values}
        folder = root / "Images-processed" / f"CT_{kind}"
        for split in ("train", "val", "test"):
            listing = root / "Data-split" / kind / f"{split}CT_{kind}.txt"
            entries += [
                Entry(folder / name, label, "covid-ct", patient[name.removesuffix(".png")], split)
                for name in filter(None, listing.read_text(encoding="utf-8").splitlines())
            ]
    return natsorted(entries, key=lambda entry: str(entry.path))


def _sars_cov_2_ct(root: Path) -> list[Entry]:
    return [
        Entry(path, label, "sars-cov-2-ct")
        for label, folder in ((1, "COVID"), (0, "non-COVID"))
        for path in natsorted((root / folder).glob("*.png"), key=str)
    ]


def _medseg(root: Path) -> list[Entry]:
    return [
        Entry(root / row["image"], int(row["label"]), row["site"], row["patient"], mask=mask)
        for _, row in pd.read_csv(root / "manifest.csv", dtype=str).iterrows()
        for mask in [root / row["mask"]]
    ]


PUBLIC_SETS = (
    PublicSet(
        "covid-ct",
        "COVID-CT-MetaInfo.xlsx",
        _covid_ct,
        "COVID-CT: Zhao, Zhang, He and Xie, arXiv:2003.13865. The pictures remain the copyright "
        "of the papers they were taken from.",
    ),
    PublicSet(
        "sars-cov-2-ct",
        "non-COVID/Non-Covid (1).png",
        _sars_cov_2_ct,
        "SARS-CoV-2 CT: Soares, Angelov et al., doi:10.1101/2020.04.24.20078584; reported as "
        "CC BY-NC-SA 4.0.",
    ),
    PublicSet(
        "medseg",
        "sirm/masks",
        _medseg,
        "MedSeg: masks by medicalsegmentation.com/covid19 on images from SIRM and Radiopaedia; "
        "for non-commercial use.",
    ),
)
