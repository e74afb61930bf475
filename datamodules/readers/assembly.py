"""Putting cohorts together from files, in whichever layout they come."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..cohort import Cohort
from ..errors import DataError
from ..patients import with_patients
from . import identities
from .coco import add_boxes
from .decoder import Decoder, decoding
from .entries import Entry
from .files import File
from .findings import Findings
from .folders import apply_folders, folder_entries, without_previews
from .joining import join_sheets
from .manifest import leave_out_unnamed, manifest_entries
from .options import Options
from .paths import Paths
from .public import PublicSet, data_sets
from .scans import DOCUMENTS
from .sheets import SUFFIXES, Row, is_manifest, read_sheet
from .slices import UNLABELLED, read_slices

NO_LABELS = (
    "nothing says which scans show COVID-19. Name a sheet with --labels (or --test-labels), add a "
    "manifest.csv, or sort the scans into folders `covid` and `normal`; for folders with other "
    "names use --positive."
)


def assemble(
    path: Path, files: list[File], options: Options, findings: Findings, labelled: bool
) -> Iterator[tuple[Cohort, dict[str, list[str]]]]:
    """Yield each public set among these files and then the rest, with the remarks on it."""
    with decoding(path, findings) as decoder:
        for known, own_files in data_sets(files):
            published = known.own(own_files) if known else set()
            own = Options(window=options.window) if published else options
            entries = find_entries(known, own_files, own, decoder)
            if labelled and entries and not any(entry.has_truth for entry in entries):
                findings.refuse(path, NO_LABELS)
            cohort = _cohort(path, entries, own, decoder)
            if known and published == {file.name for entry in entries for file in entry.files}:
                slices = cohort.slices.replace({"site": {identities.NO_SITE: known.name}})
                cohort = Cohort(
                    known.name, slices, "public", credits=(known.credit,), notes=cohort.notes
                )
            yield (
                cohort if UNLABELLED in cohort.labels else with_patients(cohort),
                {**findings.remarks},
            )
            findings.remarks.clear()


def find_entries(
    known: PublicSet | None, files: Sequence[File], options: Options, decoder: Decoder
) -> list[Entry]:
    findings, paths = decoder.findings, Paths(files, decoder.findings)
    scans = [file for file in files if file.suffix not in DOCUMENTS]
    if known and known.entries:
        return leave_out_unnamed(known.entries(paths, decoder), scans, findings)
    sheets = _sheets(files, options, findings)
    rows = [(sheet, row) for sheet, own in sheets.items() if is_manifest(own) for row in own]
    if rows:
        entries = leave_out_unnamed(manifest_entries(rows, paths, decoder), scans, findings)
    else:
        entries = folder_entries(scans, decoder)
    if not options.blind:
        add_boxes(entries, files, paths)
    if not rows or not any(entry.has_truth for entry in entries):
        entries = apply_folders(entries, options, findings)
    by_id = {sheet: own for sheet, own in sheets.items() if not is_manifest(own)}
    if by_id and options.blind:
        findings.refuse(next(iter(by_id)), "has no column `image`. Name the scans' folder instead.")
    elif by_id and entries:
        entries = join_sheets(by_id, entries, findings)
    return without_previews(entries, findings)


def _sheets(files: Sequence[File], options: Options, findings: Findings) -> dict[File, list[Row]]:
    """Read the sheets with the usual names. One that the user names replaces its own kind."""
    sheets, usual = {}, {"manifest"} if options.blind else {"manifest", "labels"}
    if path := options.labels:
        given = File.at(str(path), path.name)
        given = next((f for f in files if f.stamp == given.stamp and path.samefile(f.path)), given)
        sheets[given] = read_sheet(given, options, findings)
        usual = set() if is_manifest(sheets[given]) else {"manifest"}
    for file in files:
        if file.suffix in SUFFIXES and file.stem.lower() in usual and file not in sheets:
            sheets[file] = read_sheet(file, options, findings)
    findings.stop_if_hopeless()
    return sheets


def _cohort(path: Path, entries: list[Entry], options: Options, decoder: Decoder) -> Cohort:
    findings = decoder.findings
    findings.stop_if_hopeless()
    identities.refuse_gaps(entries, findings)
    identities.name_patients(entries)
    identities.name_sites(entries)
    entries = identities.one_series_a_study(entries, decoder)
    slices = read_slices(entries, options, decoder)
    if slices.empty:
        raise DataError("\n".join([f"{path}: holds no usable axial CT slices.", *findings.notes()]))
    cohort = Cohort("cohort", slices, notes=findings.notes())
    if any(entry.unit and entry.label is not None for entry in entries):
        cohort = replace(cohort, level="patient")
    if any(entry.header.phantom for entry in entries):
        cohort = replace(cohort, name="phantom", origin="phantom")
    return cohort
