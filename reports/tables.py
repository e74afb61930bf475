"""The long tables of a run, and their CSV form."""

from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

BOARD = ["suite", "dataset", "split"]
SLICE = [*BOARD, "method", "repeat", "fold", "image", "patient", "scan", "site", "label"]
VIEW = [*BOARD, "site", "level"]
INTERVAL = ["ci_low", "ci_high"]

COLUMNS = {
    "folds": [*BOARD, "repeat", "fold", "image", "patient", "role"],
    "predictions": [*SLICE, "score"],
    "detections": [*SLICE, "kind", "left", "top", "right", "bottom", "width", "height", "score"],
    "site_guesses": [*SLICE, "other_site", "score"],
    "results": [*VIEW, "method", "metric", "mean", "sd", *INTERVAL, "grouping"],
    "comparisons": [
        *VIEW,
        *("metric", "method", "rival", "difference", *INTERVAL, "test", "p", "p_adjusted"),
        *("family", "p_uncorrected", "dropped_folds", "grouping"),
    ],
    "claims": [
        *VIEW,
        *("claim", "source", "metric", "method", "rival", "margin"),
        *("verdict", "difference", *INTERVAL, "p", "note", "grouping"),
    ],
    "froc": [*BOARD, "method", "false_boxes", "recall"],
    "curves": [*BOARD, "method", "curve", "x", "y"],
    "costs": [*BOARD, "method", "steps", "parameters", "training_seconds", "seconds_a_slice"],
}
FILES = tuple(f"{name}.csv" for name in COLUMNS)
PER_IMAGE = ("folds", "predictions", "detections", "site_guesses")
"""The long ones, and the only ones that name files and patients."""


def _empty(name: str) -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS[name])


class Tables(NamedTuple):
    """Each has the columns of `COLUMNS`, and is the CSV file of the same name."""

    folds: pd.DataFrame = _empty("folds")
    predictions: pd.DataFrame = _empty("predictions")
    detections: pd.DataFrame = _empty("detections")
    site_guesses: pd.DataFrame = _empty("site_guesses")
    results: pd.DataFrame = _empty("results")
    comparisons: pd.DataFrame = _empty("comparisons")
    claims: pd.DataFrame = _empty("claims")
    froc: pd.DataFrame = _empty("froc")
    curves: pd.DataFrame = _empty("curves")
    costs: pd.DataFrame = _empty("costs")

    @classmethod
    def concat(cls, parts: Sequence["Tables"]) -> "Tables":
        """Join tables end to end, keeping the known columns."""
        joined = {}
        for name, columns in COLUMNS.items():
            if filled := [table for part in parts if len(table := getattr(part, name))]:
                joined[name] = pd.concat(filled, ignore_index=True).reindex(columns=columns)
        return cls(**joined)

    def assign(self, **values: str) -> "Tables":
        return Tables(*(table.assign(**values) if len(table) else table for table in self))

    def where(self, **values: str) -> "Tables":
        """Keep the rows with these values, in every table that has the column."""
        return Tables(*(_where(table, values) for table in self))

    def with_per_image(self, other: "Tables") -> "Tables":
        """Take the per-image tables from `other`."""
        return self._replace(**{name: getattr(other, name) for name in PER_IMAGE})

    def by_method(self) -> dict[str, "Tables"]:
        """Split what methods put out, in the order of `predictions`."""
        parts = {
            name: dict(iter(getattr(self, name).groupby("method", sort=False)))
            for name in ("predictions", "detections", "site_guesses")
        }
        return {
            method: Tables(**{name: own[method] for name, own in parts.items() if method in own})
            for method in parts["predictions"]
        }

    def as_csv(self, header: bool = True) -> Iterator[tuple[str, str]]:
        """Yield each file's name and text."""
        for name, table in zip(FILES, self, strict=True):
            yield name, csv_text(table, header)


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """Return a table as CSV in which no cell is a formula."""
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{column: as_text(text[column]) for column in text.columns})
    # Python writes the same digits as NumPy, in much less time.
    safe = safe.astype(dict.fromkeys(table.select_dtypes("float64").columns, object))
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def read_columns(path: Path, text: Sequence[str], numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Read columns of a table back as they were before `Tables.as_csv`."""
    types: dict[Hashable, str] = dict.fromkeys(text, "str") | dict.fromkeys(numbers, "float")
    # A site may be called NA, and patients 01 and 1 are two people.
    empty = {column: [""] for column in numbers}
    table = pd.read_csv(
        path, usecols=list(types), dtype=types, keep_default_na=False, na_values=empty
    )
    for column in text:
        # As categories, each name is looked at once and not in each of a million rows.
        table[column] = table[column].astype("category").map(lambda cell: cell.removeprefix("'"))
    return table


def _where(table: pd.DataFrame, values: dict[str, str]) -> pd.DataFrame:
    for column, value in values.items():
        if column in table:
            table = table[table[column] == value]
    return table


def as_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    risky = [cell for cell in cells.unique() if str(cell).startswith(tuple("=+-@\t\r'"))]
    return cells.mask(cells.isin(risky), "'" + cells.astype(str)) if risky else cells
