"""From trials' records to the per-image tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..datamodules.audit.findings import File
from ..datamodules.cohort import Cohort
from ..datamodules.folds import Fold
from ..reports.manifest import Board, Cost, Row
from ..reports.tables import BOARD, Tables, as_text
from .record import Record, Tested
from .run_folder import RunFolder
from .site_classifier import probed_rows


def gather(folder: RunFolder, board: Board) -> tuple[Board, Tables]:
    """Return a board with its rows' costs, and its tables. Unfinished methods are in no table."""
    cohort, folds = folder.layout(board.layout).restore()
    by_number = {(fold.repeat, fold.index): fold for fold in folds}
    parts = [Tables(folds=pd.concat(_roles(cohort, folds)))]
    rows = {}
    for method, row in board.rows.items():
        records = {id_: record for id_ in row.trials if (record := folder.record(id_))}
        rows[method] = row = _with_cost(row, list(records.values()))
        if row.complete and row.cost:
            parts.append(Tables(costs=pd.DataFrame([row.cost.model_dump()])).assign(method=method))
            parts += [
                _outputs(cohort, by_number[number], tested).assign(method=method)
                for id_, record in records.items()
                for number, tested in zip(row.trials[id_], record.tested, strict=True)
            ]
    return board.model_copy(update={"rows": rows}), Tables.concat(parts).assign(**board.keys)


def audit_csv(folder: RunFolder, boards: Sequence[Board]) -> str:
    """List the files of every finding."""
    rows = [
        (*board.keys.values(), finding.kind, files.title, *file.model_dump().values())
        for board in boards
        for finding in folder.layout(board.layout).findings
        for files in finding.sets
        for file in files.files
    ]
    table = pd.DataFrame(rows, columns=[*BOARD, "kind", "set", *File.model_fields], dtype=str)
    return table.apply(as_text).to_csv(index=False, lineterminator="\n")


def _with_cost(row: Row, records: list[Record]) -> Row:
    tested = [each for record in records for each in record.tested]
    cost = None
    if records:
        cost = Cost(
            steps=max(record.fitted.steps for record in records),
            parameters=max(record.fitted.parameters for record in records),
            training_seconds=float(np.mean([record.training_seconds for record in records])),
            seconds_a_slice=sum(t.seconds for t in tested) / sum(len(t.scores) for t in tested),
        )
    return row.model_copy(update={"finished": len(records), "cost": cost})


def _roles(cohort: Cohort, folds: list[Fold]) -> Iterator[pd.DataFrame]:
    names = cohort.slices[["image", "patient"]]
    for fold in folds:
        roles = fold.roles()
        role = np.repeat(list(roles), [len(rows) for rows in roles.values()])
        rows = np.concatenate(list(roles.values()))
        yield names.iloc[rows].assign(repeat=fold.repeat, fold=fold.index, role=role)


def _outputs(cohort: Cohort, fold: Fold, tested: Tested) -> Tables:
    slices = cohort.slices.assign(repeat=fold.repeat, fold=fold.index)
    test = slices.iloc[fold.test]
    tables = Tables(predictions=test.assign(score=tested.scores))
    if tested.boxes is not None:
        tables = tables._replace(detections=_detections(test, tested.boxes))
    if tested.site_guesses:
        positions, other_sites, scores = map(list, zip(*tested.site_guesses, strict=True))
        probed = slices.iloc[probed_rows(cohort, fold)[positions]]
        tables = tables._replace(site_guesses=probed.assign(other_site=other_sites, score=scores))
    return tables


def _detections(test: pd.DataFrame, found: list[Any]) -> pd.DataFrame:
    """List true and detected boxes, in the pixels of the slices as they were read."""
    listed = [
        (position, kind, *box)
        for position, (true, detected) in enumerate(zip(test["boxes"], found, strict=True))
        for kind, boxes in (
            ("true", [[*box, np.nan] for box in true or ()]),
            ("detected", detected),
        )
        for box in boxes
    ]
    corners = ["left", "top", "right", "bottom"]
    boxes = pd.DataFrame(listed, columns=["position", "kind", *corners, "score"])
    boxes = boxes.join(test.reset_index(drop=True), on="position")
    boxes[corners] *= boxes[["width", "height", "width", "height"]].to_numpy()
    return boxes
