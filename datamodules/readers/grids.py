"""The cells of CSV, TSV and xlsx files, as people save them."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice

from ..errors import DataError
from . import limits
from .files import File

Grid = list[list[str]]
Lines = Callable[[], Iterable[Sequence[object]]]
"""One way of reading a file: a worksheet, or the text cut at one delimiter."""

TITLE_ROWS = 50


def read_grid(
    file: File, headings: Callable[[list[str]], int], content: str, needs: str
) -> tuple[Grid, int]:
    """Return the cells, and the place of the header: the row with the most known `headings`.

    `content` and `needs` are for errors: what the sheet holds, and which columns it must have.
    """
    try:
        limits.check(file.size, limits.SHEET_BYTES, "bytes")
        stored = file.read()
        is_workbook = stored.startswith(b"PK\x03\x04")
        ways = _worksheets(stored) if is_workbook else _delimited(stored)
        headers = {
            (name, top): known
            for name, lines in ways.items()
            for top, line in enumerate(islice(lines(), TITLE_ROWS))
            if (known := headings([*map(cell, line)]))
        }
        if not headers:
            raise DataError(f"{file}: no row names the columns. It needs {needs}.")
        if is_workbook and len(tabs := sorted({name for name, _ in headers})) > 1:
            cause = f"the worksheets {', '.join(tabs)} all hold {content}"
            raise DataError(f"{file}: {cause}. Keep one.")
        name, top = max(headers, key=headers.__getitem__)
        return [[*map(cell, line)] for line in ways[name]()], top
    except (OSError, ValueError, KeyError, SyntaxError, csv.Error, zipfile.BadZipFile) as error:
        raise DataError(f"{file}: cannot be read: {error}. Save it as xlsx or CSV.") from error


def cell(value: object) -> str:
    text = unicodedata.normalize("NFC", "" if value is None else str(value))
    # An apostrophe in front, or ="...", is how people keep a spreadsheet from making a number.
    return re.sub(r"""^'|^="(.*)"$""", r"\1", re.sub("[\u200b\ufeff]", "", text).strip())


def _delimited(stored: bytes) -> dict[str, Lines]:
    import charset_normalizer

    encodings = ["utf_8", "utf_16", "cp1252"]
    # The first that decodes it all. Given chunks to judge, the library prefers what looks like
    # prose, and garbles IDs such as "n°1".
    text = charset_normalizer.from_bytes(
        stored, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    if text is None or "\0" in str(text):
        raise ValueError("it is neither xlsx nor text in UTF-8, UTF-16 or Windows-1252")
    lines = list(io.StringIO(str(text), newline=""))
    return {
        mark: partial(csv.reader, lines, delimiter=mark, skipinitialspace=True) for mark in ",;\t|"
    }


def _worksheets(stored: bytes) -> dict[str, Lines]:
    import openpyxl

    unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(stored)).infolist())
    limits.check(unpacked, limits.SHEET_BYTES, "bytes when unpacked")
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(stored), data_only=True)
    sheets: dict[str, Lines] = {}
    for sheet in book.worksheets:
        grid = [list(line) for line in sheet.values]
        # A patient's ID, merged down beside their rows, belongs to each of them.
        for left, top, _, bottom in (merged.bounds for merged in sheet.merged_cells.ranges):
            for line in grid[top:bottom]:
                line[left - 1] = grid[top - 1][left - 1]
        sheets[sheet.title] = grid.copy
    return sheets
