"""A label sheet without paths, joined to scans by PatientID, accession number or folder name."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import DataError
from .entries import Entry
from .files import File
from .findings import Findings
from .scans import grouped
from .sheets import KEYS, Row
from .words import identifier, is_nobody

PATIENT_ID, ACCESSION, FILE_NAME = "PatientID", "accession number", "file name"
NO_ROW = "scans with no row in the label sheet"


class Join(NamedTuple):
    """One way of matching: a column, against one kind of name that scans have."""

    column: str
    kind: str
    names: dict[Entry, str]
    rows: dict[str, list[Row]]
    """By `identifier`."""

    @property
    def matched(self) -> int:
        return len(self.rows.keys() & map(identifier, set(self.names.values())))

    def rows_of(self, entry: Entry) -> list[Row]:
        return self.rows.get(identifier(self.names.get(entry, "")), [])


def join_sheets(
    sheets: dict[File, list[Row]], entries: list[Entry], findings: Findings
) -> list[Entry]:
    """Give each entry its row's label, site and split; return those that have a row."""
    homes = grouped(sheets, lambda sheet: f"{sheet.folder}/".lstrip("/"))
    below = grouped(
        entries, lambda e: max(filter(e.file.name.startswith, homes), key=len, default="")
    )
    # Hospitals that each keep a sheet in their own folder may use the same IDs.
    if not homes.keys() <= below.keys() or len(homes) == 1:
        homes, below = {"": [*sheets]}, {"": entries}
    kept = set()
    for home, own in below.items():
        if home in homes:
            rows = [row for sheet in homes[home] for row in sheets[sheet]]
            kept.update(_join(homes[home][0], rows, own, findings))
        else:
            findings.leave_out(NO_ROW, (entry.file.name for entry in own))
    return [entry for entry in entries if entry in kept]


def _join(sheet: File, rows: list[Row], entries: list[Entry], findings: Findings) -> list[Entry]:
    join = _best_join(sheet, rows, entries)
    spellings = grouped({name.casefold() for name in join.names.values()}, identifier)
    accessions = {identifier(entry.header.accession) for entry in entries}
    names_studies = not accessions.isdisjoint(_by_identifier(rows, "accession"))
    used, kept = set(), []
    for entry in entries:
        own = [r for r in join.rows_of(entry) if not (names_studies and _other_study(r, entry))]
        if not own:
            findings.leave_out(NO_ROW, [entry.file.name])
            continue
        name = join.names[entry]
        # Zeros in front are overlooked only where they tell no two IDs apart.
        typed = {row.cells[join.column].casefold() for row in own}
        if len(alike := sorted(spellings[identifier(name)])) > 1 or len(typed) > 1:
            if not (
                exact := [r for r in own if r.cells[join.column].casefold() == name.casefold()]
            ):
                cause = f"the IDs {' and '.join(sorted({*alike, *typed}))} differ only in zeros"
                findings.refuse(own[0].where, f"{cause}. Write each in full, as text.")
            own = exact
        for row in own:
            _apply(row, entry, join, findings)
        used |= {row.where for row in own}
        kept.append(entry)
    unused = (row for row in rows if row.where not in used)
    lines = (f"{row.where}: {row.cells[join.column]}" for row in unused)
    findings.leave_out("rows of the label sheet that match no scan", lines)
    return kept


def _other_study(row: Row, entry: Entry) -> bool:
    typed, own = row.cells.get("accession"), entry.header.accession
    return bool(typed and own and identifier(typed) != identifier(own))


def _apply(row: Row, entry: Entry, join: Join, findings: Findings) -> None:
    if row.label is None:
        findings.refuse(row.where, "has no label. Fill it in, or delete the row.")
    entry.give_label(row.label, row.where, findings)
    for column in ("site", "split"):
        if (value := row.cells.get(column)) and getattr(entry, column) in ("", value):
            setattr(entry, column, value)
        elif value and value.casefold() != getattr(entry, column).casefold():
            cause = f"gives {entry.file.name} a second {column}"
            findings.refuse(row.where, f"{cause}. Add a column `accession` to tell scans apart.")
    is_slice = join.kind == FILE_NAME and not entry.whole
    if join.column != "patient" and row.cells.get("patient"):
        entry.patient = row.cells["patient"]
    elif join.kind == ACCESSION and not is_nobody(entry.header.patient):
        entry.patient = entry.header.patient
    elif not is_slice and not (entry.row and entry.patient):
        entry.patient = join.names[entry]
    if not entry.whole:
        entry.unit = "" if is_slice else entry.unit or f"{join.names[entry]}/{entry.file.folder}"


def _best_join(sheet: File, rows: list[Row], entries: Sequence[Entry]) -> Join:
    kinds = _names(entries)
    in_paths = [kind for kind in kinds if kind not in (PATIENT_ID, ACCESSION)]
    of_scans = [ACCESSION, *in_paths]
    allowed = {"accession": of_scans, "scan": of_scans, "dicom": [PATIENT_ID], "folder": in_paths}
    joins = [
        Join(column, kind, kinds[kind], by_id)
        for column in KEYS
        if (by_id := _by_identifier(rows, column))
        for kind in allowed.get(column, kinds)
        if kind in kinds
    ]
    best = max(joins, key=lambda join: join.matched, default=None)
    if not best or not best.matched:
        typed = [f'"{cell}"' for key in KEYS if (cell := rows[0].cells.get(key))]
        found = [f'{kind} "{name}"' for kind in kinds if (name := kinds[kind].get(entries[0]))]
        raise DataError(
            f"{sheet}: no row matches a scan. The first row has {', '.join(typed) or 'no ID'}; the "
            f"first scan has {', '.join(found) or 'none'}. Use the same IDs in both."
        )
    for rival in (join for join in joins if 2 * join.matched > best.matched):
        if rival.column == best.column:
            cause = f"its IDs match both the {best.kind} and the {rival.kind}, which name"
        elif {rival.column, best.column} == {"scan", "patient"}:
            cause = "its columns `scan` and `patient` both match, but name"
        else:
            continue
        pairs = ((rival.rows_of(entry), best.rows_of(entry)) for entry in entries)
        if any(theirs and ours and all(r not in theirs for r in ours) for theirs, ours in pairs):
            raise DataError(
                f"{sheet}: {cause} different scans. "
                "Call the right column `dicom id`, `accession` or `folder`."
            )
    return best


def _by_identifier(rows: list[Row], column: str) -> dict[str, list[Row]]:
    filled = (row for row in rows if row.cells.get(column))
    return grouped(filled, lambda row: identifier(row.cells[column]))


def _names(entries: Sequence[Entry]) -> dict[str, dict[Entry, str]]:
    """Return each kind of name that scans go by, the most trusted first."""
    kinds = {
        PATIENT_ID: {e: e.patient if e.row and e.patient else e.header.patient for e in entries},
        ACCESSION: {entry: entry.header.accession for entry in entries},
    }
    paths: dict[str, dict[Entry, list[str]]] = {}
    for entry in entries:
        folders = entry.file.folder.split("/")
        for depth in range(1, len(folders) + 1):
            paths.setdefault(f"folder name at depth {depth}", {})[entry] = folders[:depth]
        if len(entry.scan) == entry.header.frames:
            paths.setdefault(FILE_NAME, {})[entry] = [*folders, entry.file.stem]
    for kind, own in paths.items():
        if not _is_numbering(own):
            kinds[kind] = {entry: path[-1] for entry, path in own.items()}
    return {kind: {e: name for e, name in names.items() if name} for kind, names in kinds.items()}


def _is_numbering(paths: dict[Entry, list[str]]) -> bool:
    """Tell whether these are series or slices 1, 2, 3, which start again with every patient."""
    numbered = grouped((e for e in paths if paths[e][-1].isdigit()), lambda e: paths[e][-1])

    def owner(entry: Entry) -> object:
        return tuple(paths[entry]) if is_nobody(entry.header.patient) else entry.header.patient

    repeated = sum(len(same) for same in numbered.values() if len(set(map(owner, same))) > 1)
    return repeated > len(paths) / 2
