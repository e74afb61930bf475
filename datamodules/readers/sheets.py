"""Manifests and label sheets: what their columns mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import DataError
from . import words
from .files import File
from .findings import Findings
from .grids import read_grid
from .options import Options

SUFFIXES = ("csv", "tsv", "xlsx", "xls")
COLUMNS = {
    "image": ("image", "(image|img|file|slice|volume|series|ct)?(file(name)?|path)|imagename|img"),
    "patient": (
        "patient",
        "(patient|pat|subject|participant|case)(u?id|no|nr|num|number|code)|subject|mrn|pid",
        "case|participant|id|studyid|imageid",
        "(patient)?name",
    ),
    "dicom": ("dicom(patient)?id",),
    "accession": ("acc(ession)?(id|no|nr|num|number)?",),
    "folder": ("(patient|series|study)?(folder|dir|directory)(name)?",),
    "scan": ("scan(id)?",),
    "part of": ("partof",),
    "label": (
        "label",
        "labels|class|diagnos(is|e)|dx|target|(is|has)?covid(19)?(status|label|result|positive)?"
        "|(rt)?pcr(result)?",
        "(final|covid(19)?)diagnosis|(covid(19)?|sarscov2)(rt)?pcr(result)?",
        "category|finding|result|status|group",
    ),
    "site": ("site", "(site|hospital|cent(re|er)|institution|scanner|domain)(id|name)?"),
    "mask": ("mask", "(lesion|infection)?(mask|seg|segmentation)(file(name)?|path|name)?"),
    "split": ("split", "subset|partition|set"),
}
"""Patterns for each column's heading, the surest first."""
KEYS = ("accession", "dicom", "folder", "scan", "patient")
"""The columns by which a row can find its scans, if it names no image."""


class Row(NamedTuple):
    """A row, with its cells by the names of `COLUMNS`."""

    where: str
    cells: dict[str, str]
    label: int | None


def read_sheet(file: File, options: Options, findings: Findings) -> list[Row]:
    """Return the rows below the header, with their labels and splits understood."""
    needs = "`image`, or `label` beside one of `patient`, `accession` and `folder`"
    grid, top = read_grid(file, _known_headings, "labels", needs)
    columns = _columns(grid[top], f"{file}, row {top + 1}")
    if options.blind:
        columns = {k: at for k, at in columns.items() if k not in ("label", "mask", "split")}
    filled = []
    for number, line in enumerate(grid[top + 1 :], top + 2):
        where = f"{file}, row {number}"
        if any(line[len(grid[top]) :]):
            findings.refuse(where, "has more cells than the header. Quote cells that hold commas.")
        elif any(line) and line != grid[top]:
            filled.append((where, {k: "".join(line[at : at + 1]) for k, at in columns.items()}))
    if not filled and not findings.hopeless:
        raise DataError(f"{file}: has no rows below its header. Add a row for each scan.")
    labels = options.meanings([cells.get("label", "") for _, cells in filled])
    for where, cells in filled:
        if (label := cells.get("label")) and label not in labels:
            findings.refuse(where, words.unknown_label(label))
        if split := cells.get("split"):
            cells["split"] = words.SPLITS.get(words.word(split), "")
            if not cells["split"]:
                findings.refuse(where, f'split "{split}" is not train, val or test. Correct it.')
        for key in KEYS:
            if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", cells.get(key, "")):
                cause = f'a spreadsheet has rounded the ID to "{cells[key]}"'
                findings.refuse(where, f"{cause}. Enter it again, in a column formatted as text.")
    return [Row(where, cells, labels.get(cells.get("label", ""))) for where, cells in filled]


def is_manifest(rows: Sequence[Row]) -> bool:
    return any("image" in row.cells for row in rows)


def _known_headings(line: list[str]) -> int:
    known = {found[0] for cell in line if (found := _heading(cell))}
    return len(known) if "image" in known or ("label" in known and known & {*KEYS}) else 0


def _heading(cell: str) -> tuple[str, int] | None:
    """Return the column that a heading names, and how far down its patterns."""
    heading = re.sub(r"\(.*\)|[\W_]", "", cell.casefold())
    for name, patterns in COLUMNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, heading):
                return name, rank
    return None


def _columns(headings: Sequence[str], where: str) -> dict[str, int]:
    found = sorted((known, at) for at, cell in enumerate(headings) if (known := _heading(cell)))
    if any(name == "image" for (name, _), _ in found):
        # Beside an image, `id` or `name` is as likely the row's as the patient's.
        vague = ("id", "imageid", "name")
        found = [(known, at) for known, at in found if words.word(headings[at]) not in vague]
    columns: dict[str, int] = {}
    for (name, rank), at in found:
        first = columns.setdefault(name, at)
        if first != at and _heading(headings[first]) == (name, rank):
            raise DataError(
                f'{where}: "{headings[first]}" and "{headings[at]}" could both be the {name}. '
                f"Give the name `{name}` to the right one alone."
            )
    return columns
