"""From trials' records to the per-image tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..datamodules.audit.findings import File
from ..datamodules.cohort import Cohort, Rows
from ..datamodules.folds import Fold
from ..reports.curves import as_table, mean_loss
from ..reports.detection import CORNERS
from ..reports.manifest import Board, Cost, Row
from ..reports.tables import BOARD, Tables, csv_text
from .errors import InputError
from .layout import Layout
from .record import Record, Tested
from .run_folder import RunFolder
from .site_classifier import probed_rows

AUDIT_COLUMNS = [*BOARD, "kind", "set", *File.model_fields]


def gather(folder: RunFolder, board: Board, layout: Layout) -> tuple[Board, Tables]:
    """Return a board with its rows' costs, and its tables. Unfinished methods are in no table."""
    cohort, folds = layout.restore()
    by_number = {(fold.repeat, fold.index): fold for fold in folds}
    parts, rows = [Tables(folds=_roles(cohort, folds))], {}
    for method, row in board.rows.items():
        records = list(folder.records(row).values())
        rows[method] = row = with_cost(row, records)
        if row.complete and records:
            own = [by_number[number] for numbers in row.trials.values() for number in numbers]
            tested = [each for record in records for each in record.tested]
            if [len(fold.test) for fold in own] != [len(each.scores) for each in tested]:
                raise InputError(
                    f"{folder.path}: the trials of {method} do not fit the folds of {board.name}. "
                    "Restore the folder, or repeat the run into another --out."
                )
            training = _training(row, records)
            parts += [t.assign(method=method) for t in (_outputs(cohort, own, tested), training)]
    return board.model_copy(update={"rows": rows}), Tables.concat(parts).assign(**board.keys)


def audit_csv(board: Board, layout: Layout) -> str:
    """List the files of every finding, in `AUDIT_COLUMNS` and without a header."""
    rows = [
        (*board.keys.values(), finding.kind, files.title, *file.model_dump().values())
        for finding in layout.findings
        for files in finding.sets
        for file in files.files
    ]
    return csv_text(pd.DataFrame(rows, columns=AUDIT_COLUMNS, dtype=str), header=False)


def with_cost(row: Row, records: list[Record]) -> Row:
    """Return the row with its finished trials counted and timed."""
    tested = [each for record in records for each in record.tested]
    cost = None
    if records and not row.elsewhere:
        cost = Cost(
            steps=max(record.fitted.steps for record in records),
            parameters=max(record.fitted.parameters for record in records),
            training_seconds=float(np.mean([record.training_seconds for record in records])),
            seconds_a_slice=sum(t.seconds for t in tested) / sum(len(t.scores) for t in tested),
        )
    return row.model_copy(update={"finished": len(records), "cost": cost})


def _training(row: Row, records: list[Record]) -> Tables:
    curves = [record.fitted.curve for record in records if record.fitted.curve]
    tables = as_table("loss", mean_loss(curves)) if curves else Tables()
    return tables._replace(costs=pd.DataFrame([row.cost.model_dump()])) if row.cost else tables


def _listed(slices: pd.DataFrame, folds: Sequence[Fold], rows: Sequence[Rows]) -> pd.DataFrame:
    """Return some rows for each fold, one fold after another."""
    counts = [len(each) for each in rows]
    return (
        slices.take(np.concatenate(rows))
        .reset_index(drop=True)
        .assign(
            repeat=np.repeat([fold.repeat for fold in folds], counts),
            fold=np.repeat([fold.index for fold in folds], counts),
        )
    )


def _roles(cohort: Cohort, folds: list[Fold]) -> pd.DataFrame:
    own, roles, rows = zip(
        *((fold, role, rows) for fold in folds for role, rows in fold.roles().items()), strict=True
    )
    listed = _listed(cohort.slices[["image", "patient"]], own, rows)
    return listed.assign(role=np.repeat(np.array(roles, object), [len(each) for each in rows]))


def _outputs(cohort: Cohort, folds: list[Fold], tested: list[Tested]) -> Tables:
    test = _listed(cohort.slices, folds, [fold.test for fold in folds])
    tables = Tables(predictions=test.assign(score=np.concatenate([t.scores for t in tested])))
    if found := [boxes for each in tested for boxes in each.boxes or ()]:
        tables = tables._replace(detections=_detections(test, found))
    if any(each.site_guesses for each in tested):
        tables = tables._replace(site_guesses=_site_guesses(cohort, folds, tested))
    return tables


def _site_guesses(cohort: Cohort, folds: list[Fold], tested: list[Tested]) -> pd.DataFrame:
    # NumPy compares numbers hundreds of times faster than names.
    numbered = replace(cohort, slices=pd.DataFrame({"site": cohort.slices["site"].factorize()[0]}))
    rows = [
        probed_rows(numbered, fold)[[guess.position for guess in each.site_guesses]]
        for fold, each in zip(folds, tested, strict=True)
    ]
    _, other_sites, scores = zip(*(g for each in tested for g in each.site_guesses), strict=True)
    return _listed(cohort.slices, folds, rows).assign(other_site=other_sites, score=scores)


def _detections(test: pd.DataFrame, found: list[Any]) -> pd.DataFrame:
    """List true and detected boxes, in the pixels of the slices as they were read."""
    by_slice = [
        [*([*box, np.nan] for box in true or ()), *detected]
        for true, detected in zip(test["boxes"], found, strict=True)
    ]
    values = np.array([box for boxes in by_slice for box in boxes], float).reshape(-1, 5)
    slices = test.take(np.repeat(np.arange(len(test)), [len(boxes) for boxes in by_slice]))
    corners = values[:, :4] * slices[["width", "height", "width", "height"]].to_numpy()
    return slices.assign(
        kind=np.array(["detected", "true"], object)[np.isnan(values[:, 4]).astype(int)],
        score=values[:, 4],
        **dict(zip(CORNERS, corners.T, strict=True)),
    )
