"""Scans that are only to be scored: decoded a batch at a time, and never put into the cache."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..cohort import Rows
from ..errors import DataError
from ..held import HeldCohort
from . import identities
from .assembly import find_entries
from .decoder import Decoder
from .entries import Entry
from .files import File, list_files, natural
from .findings import Findings
from .formats.decoding import pixels_and_lungs
from .layouts import data_folder
from .options import Options
from .public import data_sets
from .scans import grouped
from .series import Shares
from .sheets import SUFFIXES
from .slices import choose, decoding_calls

BATCH = 128
"""In slices; a larger picture counts once for each megabyte."""


class SliceStream:
    """The slices under some paths. Labels and masks play no part. Close it after use."""

    def __init__(self, paths: Sequence[Path], options: Options, site: str | None = None) -> None:
        """Read the headers. `site` replaces what the files say of theirs."""
        self.options, self.findings = replace(options, blind=True), Findings()
        self.decoder = Decoder({}, self.findings)
        try:
            self.scans = [
                scan
                for files, sheet in _listings(paths, self.findings)
                for scan in self._scans(files, sheet)
            ]
            self.findings.stop_if_problems()
            if not self.scans:
                cause = f"{', '.join(map(str, paths))}: holds no usable axial CT slices."
                raise DataError("\n".join([cause, *self.findings.notes()]))
        except BaseException:
            self.close()
            raise
        self.frames = [frame for scan in self.scans for entry in scan for frame in entry.scan]
        self.slices = pd.DataFrame(
            (frame.name, entry.patient or entry.unit, _scan_name(entry), site or entry.site, number)
            for number, scan in enumerate(self.scans)
            for entry in scan
            for frame in entry.scan
        ).set_axis(["image", "patient", "scan", "site", "scan_number"], axis=1)
        self.lungs = np.zeros((len(self.frames), 2))

    def close(self) -> None:
        self.decoder.close()

    def batches(self, rows: Rows) -> Iterator[tuple[Rows, HeldCohort]]:
        """Decode these rows of `slices`, and yield them in the same order."""
        files = (self.frames[row] for row in rows)
        costs = np.array([1 + f.file.size // f.header.frames // 2**20 for f in files], int)
        starts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // BATCH)) + 1
        for batch in np.split(rows, starts) if len(rows) else ():
            yield batch, self._decoded(batch)

    def counted(self) -> list[bool]:
        """Once all are decoded, mark the slices by which a benchmark would judge their scan."""
        marks: list[bool] = []
        for scan in self.scans:
            names = [frame.name for entry in scan for frame in entry.scan]
            shares = dict(zip(names, self.lungs[len(marks) :][: len(names)], strict=True))
            kept = _chosen(scan, self.options.slices, shares)
            marks += [name in kept for name in names]
        return marks

    def _decoded(self, rows: Rows) -> HeldCohort:
        frames = [self.frames[row] for row in rows]
        by_file, calls, risky = decoding_calls(frames, self.options)
        results = list(self.decoder.each(pixels_and_lungs, calls, risky))
        self.findings.stop_if_problems()
        decoded = {
            (frame.file, frame.number): result
            for own, of_file in zip(by_file, results, strict=True)
            for frame, result in zip(own, of_file, strict=True)
        }
        pictures, encodings, lungs = zip(*(decoded[f.file, f.number] for f in frames), strict=True)
        self.lungs[rows] = lungs
        return HeldCohort.of(pictures, self.slices["site"].iloc[rows].tolist(), encodings)

    def _scans(self, files: list[File], sheet: Path | None) -> Iterator[list[Entry]]:
        for known, own in data_sets(files):
            entries = find_entries(known, own, replace(self.options, labels=sheet), self.decoder)
            self.findings.stop_if_problems()
            for entry in entries:
                entry.mask, entry.label = None, None
                entry.site = entry.site or (known.name if known else "")
            identities.name_patients(entries)
            identities.name_sites(entries)
            entries = identities.one_series_a_study(entries, self.decoder)
            yield from grouped(entries, _scan_name).values()


def _chosen(scan: list[Entry], count: int, shares: Shares) -> set[str]:
    chosen = choose(scan, count, lambda _: shares, Findings())
    return {frame.name for frames in chosen.values() for frame in frames}


def _scan_name(entry: Entry) -> str:
    return entry.unit or entry.patient or entry.scan[0].name


def _listings(
    paths: Sequence[Path], findings: Findings
) -> Iterator[tuple[list[File], Path | None]]:
    """Yield the files of each path that has a manifest, then all others: a series may be split."""
    absolute = {Path(os.path.abspath(path)): path for path in paths}  # noqa: PTH100 - keeps links
    common = os.path.commonpath([path.parent for path in absolute]) if absolute else ""
    loose: dict[str, File] = {}
    for place, path in absolute.items():
        sheet = path if data_folder(path) != path else None
        files = list_files(data_folder(path), findings)
        if len(absolute) > 1:
            home = place if path.is_dir() or path.suffix.lower() == ".zip" else place.parent
            below = home.relative_to(common)
            files = [file._replace(name=(below / file.name).as_posix()) for file in files]
        if sheet or any(f.suffix in SUFFIXES and f.stem.lower() == "manifest" for f in files):
            yield files, sheet
        else:
            loose |= {file.name: file for file in files}
    if loose:
        yield sorted(loose.values(), key=lambda f: [*map(natural, f.name.split("/"))]), None
