"""A sheet whose rows name slices, volumes or folders."""

from collections import Counter
from collections.abc import Sequence

from .decoder import Decoder
from .entries import Entry, is_whole
from .files import File
from .findings import Findings
from .paths import Paths
from .scans import DOCUMENTS, find_scans, grouped, read_headers
from .sheets import Row


def manifest_entries(
    rows: Sequence[tuple[File, Row]], paths: Paths, decoder: Decoder
) -> list[Entry]:
    """Return an entry for each scan that these rows of these sheets name."""
    findings = decoder.findings
    listed = [
        (row, images, _find("mask", sheet, row, paths))
        for sheet, row in rows
        if (images := _find("image", sheet, row, paths))
    ]
    for _, row in rows:
        if not row.cells["image"]:
            findings.refuse(row.where, "names no image. Fill it in, or delete the row.")
    headers = read_headers((file for _, images, _ in listed for file in images), decoder)
    entries: list[Entry] = []
    for row, images, masks in _distinct(listed, findings):
        cells = {key: row.cells.get(key, "") for key in ("patient", "site", "split")}
        is_folder, by_stem = len(images) > 1, {mask.stem: mask for mask in masks}
        if not (own := [file for file in images if file not in masks]):
            findings.refuse(row.where, "names its image as its own mask. Give the path of each.")
        scans = find_scans(own, headers, decoder)
        shares_mask = len(masks) == 1 and (len(scans) == 1 or any(map(is_whole, scans)))
        for scan in scans:
            entry = Entry(scan, is_whole(scan) and (is_folder or len(scan) > 1), row.where)
            entry.patient, entry.site, entry.split = cells.values()
            entry.part_of = row.cells.get("part of", "")
            entry.unit = entry.unit or (entry.file.folder if is_folder else "")
            entry.give_label(row.label, row.where, findings)
            entry.mask = masks[0] if shares_mask else by_stem.get(entry.file.stem)
            if masks and not entry.mask:
                cause = f"no mask in its folder is named like {entry.file.name}"
                findings.refuse(row.where, f"{cause}. Give each slice a row, or one NIfTI mask.")
            entries.append(entry)
    _gather_scans(entries, {row.where: row.cells.get("scan", "") for row, _, _ in listed}, findings)
    return entries


def leave_out_unnamed(
    entries: list[Entry], files: Sequence[File], findings: Findings
) -> list[Entry]:
    """Count the files that these entries do not use, and return the entries."""
    seen = {file.name for entry in entries for file in entry.files}
    seen.update(*findings.remarks.values())
    findings.leave_out("files that no row names", (f.name for f in files if f.name not in seen))
    return entries


def _find(column: str, sheet: File, row: Row, paths: Paths) -> list[File]:
    if not (typed := row.cells.get(column)):
        return []
    found = paths.find(typed, sheet, row.where)
    files = [file for file in found if file.suffix not in DOCUMENTS]
    if found and not files:
        paths.findings.unreadable(row.where, f'"{typed}" holds no scan. Correct or delete the row.')
    return files


def _distinct(
    listed: list[tuple[Row, list[File], list[File]]], findings: Findings
) -> list[tuple[Row, list[File], list[File]]]:
    """Drop the rows that repeat an earlier one, and refuse those that contradict one."""
    earlier: dict[File, tuple[str, object]] = {}
    distinct = []
    for row, images, masks in listed:
        said = row.label, images, masks, [row.cells.get(k) for k in ("patient", "site", "split")]
        seen = [earlier.setdefault(file, (row.where, said)) for file in images]
        where, before = next((each for each in seen if each[0] != row.where), ("", None))
        if not where:
            distinct.append((row, images, masks))
        elif before == said:
            findings.leave_out("rows that repeat another", [row.where])
        else:
            findings.refuse(row.where, f"says otherwise of an image than {where}. Keep one.")
    return distinct


def _gather_scans(
    entries: Sequence[Entry], scan_of_row: dict[str, str], findings: Findings
) -> None:
    """Let a `scan` column join slices into scans, unless their labels are evidently their own."""
    slices = [entry for entry in entries if not entry.unit and scan_of_row[entry.row]]
    by_site = grouped(slices, lambda entry: (entry.site.casefold(), scan_of_row[entry.row]))
    sites_with = Counter(name for _, name in by_site)
    names: dict[Entry, str] = {}
    for (site, name), alike in by_site.items():
        _share_patient(alike, findings)
        owner = site if sites_with[name] > 1 else ""
        names |= {entry: f"{entry.patient or owner}/{name}" for entry in alike}
    labelled_whole = len({(names[e], e.label) for e in slices}) == len({*names.values()})
    for entry, name in names.items():
        if labelled_whole:
            entry.unit = name
        elif not entry.patient:
            entry.part_of = name


def _share_patient(alike: Sequence[Entry], findings: Findings) -> None:
    """Give the slices of a scan the patient that only some of its rows name."""
    patients = {entry.patient for entry in alike} - {""}
    for entry in (entry for entry in alike if patients and not entry.patient):
        if len(patients) > 1:
            findings.refuse(entry.row, "has no patient, and several have such a scan. Name one.")
        entry.patient = min(patients)
