"""A sheet of scores that were made elsewhere, matched to a run's test rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..datamodules.readers.files import File
from ..datamodules.readers.grids import cell, read_grid
from ..datamodules.readers.words import identifier
from ..reports.tables import BOARD, as_text
from .errors import InputError

NEEDED = ["repeat", "fold", "image", "score"]
KEYS = [*BOARD, "repeat", "fold", "image"]
EMPTY = ("", "na", "nan", "<na>", "none", "null", "n/a", "#n/a")
MOST_LINES = 5


def read_sheet(path: Path) -> pd.DataFrame:
    """Return the cells as text, indexed by their rows' numbers."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    needs = "the test rows of folds.csv, with a column `score`"
    grid, top = read_grid(File.at(str(path), path.name), _known_headings, "scores", needs)
    header = grid[top]
    rows = {
        n: line for n, line in enumerate(grid[top + 1 :], top + 2) if any(line) and line != header
    }
    # An unquoted 0,93 would otherwise be read as 0.
    long = [number for number, line in rows.items() if any(line[len(header) :])]
    _refuse(path, long, lambda _: "has more cells than the header", "Quote cells that hold commas.")
    padded = [[*line, *[""] * len(header)][: len(header)] for line in rows.values()]
    return pd.DataFrame(padded, pd.Index(rows), header, dtype=str)


def as_sheet(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table as `read_sheet` would return its file."""
    text = table.reset_index(drop=True).astype(object).fillna("").astype(str)
    return text.apply(_as_read).rename(columns=str)


def match(source: object, sheet: pd.DataFrame, tests: pd.DataFrame) -> "pd.Series[float]":
    """Return the score of each of the `tests` on the boards that the sheet has scores for."""
    tests = tests.reset_index(drop=True)
    known = tests[KEYS].astype(str).apply(_as_read)
    given = _columns(source, sheet, known)
    typed = given[~given["score"].str.casefold().isin(EMPTY)]
    if typed.empty:
        raise InputError(f"{source}: has no scores. Fill in the column `score` of the test rows.")
    shown = given.copy()
    for key in ("repeat", "fold"):
        given[key] = given[key].str.replace(",", ".")
    for key in ("repeat", "fold", "image"):
        # A spreadsheet makes 7 of 007, and pandas 1.0 of 1.
        if (plain := known[key].map(identifier)).nunique() == known[key].nunique():
            known[key], given[key] = plain, given[key].map(identifier)
    places = pd.MultiIndex.from_frame(known).get_indexer(pd.MultiIndex.from_frame(given[KEYS]))
    place = pd.Series(places, given.index)
    found = place[typed.index]

    def slice_of(row: Any) -> str:
        return "{image} in {suite} on {dataset}, repeat {repeat}, fold {fold}".format_map(row)

    _refuse(
        source,
        found.index[found < 0],
        lambda number: f"{slice_of(shown.loc[number])} is not a test slice",
        "Score only the rows of this run's folds.csv whose role is test.",
    )
    _refuse(
        source,
        found.index[found.duplicated()],
        lambda number: f"scores {slice_of(shown.loc[number])} a second time",
        "Keep one score for each test row.",
    )
    scores = pd.Series(_numbers(source, typed["score"]), found.to_numpy())
    board = tests.groupby(BOARD, sort=False).ngroup()
    wanted = tests.index[board.isin(board[scores.index])]
    missing = wanted.difference(scores.index)
    _refuse(
        source,
        place.index[place.isin(missing)],
        lambda number: f'the score is "{shown["score"][number]}", which is no number',
        "Give every test row a probability from 0 to 1.",
    )
    if len(missing):
        raise InputError(
            f"{source}: {len(missing):,} of {len(wanted):,} test rows are missing, such as "
            f"{slice_of(tests.loc[missing[0]])}. Score every test row of a board, in every repeat."
        )
    return scores.reindex(wanted)


def _known_headings(line: list[str]) -> int:
    known = {heading.casefold() for heading in line} & {*KEYS, "score"}
    return len(known) if "image" in known else 0


def _as_read(column: "pd.Series[str]") -> "pd.Series[str]":
    return as_text(column).map(cell)


def _columns(source: object, sheet: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Return the keys and the score. A key that has one value in the run may be left out."""
    sheet = sheet.rename(columns=str.casefold)
    for key in (*KEYS, "score"):
        if (count := list(sheet.columns).count(key)) > 1:
            raise InputError(f"{source}: has {count} columns `{key}`. Keep one.")
        if not count and (key in NEEDED or known[key].nunique() > 1):
            raise InputError(
                f"{source}: has no column `{key}`. Keep the columns of folds.csv, and add `score`."
            )
        if not count:
            sheet[key] = known[key].iloc[0]
    return sheet[[*KEYS, "score"]].copy()


def _numbers(source: object, cells: "pd.Series[str]") -> np.ndarray[Any, Any]:
    # Between 0 and 1 a comma can only be the decimal mark.
    plain = cells.str.replace(",", ".")
    numbers = pd.to_numeric(plain, errors="coerce")
    _refuse(
        source,
        cells.index[numbers.isna()],
        lambda number: f'the score is "{cells[number]}", which is no number',
        "Write it as a probability, such as 0.93.",
    )
    _refuse(
        source,
        cells.index[~numbers.between(0, 1)],
        lambda number: f"the score {cells[number]} is not from 0 to 1",
        f"Scores are probabilities of COVID-19, and these run from {numbers.min():g} to "
        f"{numbers.max():g}. Pass logits through a sigmoid, and divide percentages by 100.",
    )
    # pandas' own parser is quick, but may be off in the last digit.
    return np.array([float(each) for each in plain])


def _refuse(source: object, rows: Any, cause: Callable[[Any], str], remedy: str) -> None:
    if len(rows):
        lines = [f"{source}, row {number}: {cause(number)}." for number in rows[:MOST_LINES]]
        more = [f"So it is in {len(rows) - MOST_LINES:,} more rows."] * (len(rows) > MOST_LINES)
        raise InputError("\n".join([*lines, *more, remedy]))
