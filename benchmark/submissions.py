"""Predictions from any framework, as a method of a run."""

from typing import Any

import pandas as pd

from ..datamodules.cache import digest
from ..reports.manifest import ELSEWHERE, Board, Manifest, Row
from ..reports.tables import BOARD
from .errors import InputError
from .options import Location, as_path
from .record import Fitted, Record, Tested
from .reporting import Outcome, publish
from .run_folder import REPORTS, RunFolder
from .score_sheet import as_sheet, match, read_sheet
from .suite import load_suites

LONGEST_NAME = 80


def read_folds(run: Location) -> pd.DataFrame:
    """Return a run's `folds.csv` for its classifiers, with each slice's site and label."""
    folder = RunFolder(as_path(run))
    return _slices(
        folder, _classifying(folder, folder.existing_manifest()), ("train", "val", "test")
    )


def score(
    run: Location, predictions: Location | pd.DataFrame, *, name: str, pretraining: str = "unknown"
) -> Outcome:
    """Do as `covbench score`: add the scores of test rows to a run, as the method `name`."""
    folder, name = RunFolder(as_path(run)), name.strip()
    folder.existing_manifest()  # Any other folder is refused before it gets a lock file.
    if isinstance(predictions, pd.DataFrame):
        source, sheet = "the predictions", as_sheet(predictions)
    else:
        path = as_path(predictions)
        if path.resolve() in [(folder.path / report).resolve() for report in REPORTS]:
            raise InputError(
                f"{path}: would be overwritten by the run's own. Give it another name."
            )
        source, sheet = str(predictions), read_sheet(path)
    with folder.locked():
        boards = _classifying(folder, manifest := folder.existing_manifest())
        _check_name(name, manifest)
        tests = _slices(folder, boards, ("test",))
        scores = match(source, _without_detectors(sheet, manifest), tests)
        scored = dict(iter(tests.loc[scores.index].assign(score=scores).groupby(BOARD, sort=False)))
        changed = [
            _with_row(folder, board, scored[key], name, pretraining)
            for board in boards
            if (key := tuple(board.keys.values())) in scored
        ]
        return publish(folder, manifest.updated(changed))


def _classifying(folder: RunFolder, manifest: Manifest) -> list[Board]:
    boards = [board for board in manifest.boards if board.protocol != "transfer"]
    if not boards:
        raise InputError(
            f"{folder.path}: holds only detectors, which are ranked by their boxes. "
            "Run a classification suite into it first."
        )
    return boards


def _without_detectors(sheet: pd.DataFrame, manifest: Manifest) -> pd.DataFrame:
    """Drop the rows that `folds.csv` has for detectors: a slice's score cannot stand for boxes."""
    suites = [board.suite for board in manifest.boards if board.protocol == "transfer"]
    named = sheet.loc[:, [column.casefold() == "suite" for column in sheet.columns]]
    return sheet[~named.isin(suites).any(axis=1)]


def _slices(folder: RunFolder, boards: list[Board], roles: tuple[str, ...]) -> pd.DataFrame:
    parts = []
    for board in boards:
        cohort, folds = folder.layout(board.layout).restore()
        slices = cohort.slices[["image", "patient", "site", "label"]].assign(**board.keys)
        parts += [
            slices.iloc[fold.roles()[role]].assign(repeat=fold.repeat, fold=fold.index, role=role)
            for fold in folds
            for role in roles
        ]
    columns = [*BOARD, "repeat", "fold", "image", "patient", "role", "site", "label"]
    return pd.concat(parts, ignore_index=True)[columns]


def _check_name(name: str, manifest: Manifest) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(f"--name should be one line of 1 to {LONGEST_NAME} characters.")
    rows = [named for board in manifest.boards for named in board.rows.items()]
    trained = {each for each, row in rows if not row.elsewhere}
    # A later run could add any of these, and would then replace the scores.
    if name in trained | {each for suite in load_suites("all") for each in suite.methods}:
        raise InputError(f"{name} is a method that covbench trains. Choose another --name.")


def _with_row(
    folder: RunFolder, board: Board, tests: pd.DataFrame, name: str, pretraining: str
) -> Board:
    trials: dict[str, Any] = {}
    for _, fold in tests.groupby(["repeat", "fold"], sort=False):
        number = int(fold["repeat"].iloc[0]), int(fold["fold"].iloc[0])
        tested = Tested(scores=fold["score"].tolist(), seconds=0)
        trial_id = digest(ELSEWHERE, board.layout, number, tested.scores)
        folder.write_record(trial_id, Record(fitted=Fitted(), training_seconds=0, tested=[tested]))
        trials[trial_id] = [number]
    # Last, so that it never becomes the method that all others are tested against.
    last = 1 + max((row.position for row in board.rows.values()), default=0)
    row = Row(
        title=name,
        position=board.rows[name].position if name in board.rows else last,
        pretraining=None if pretraining.casefold() == "none" else pretraining or "unknown",
        hardware=ELSEWHERE,
        trials=trials,
    )
    return board.model_copy(update={"rows": board.rows | {name: row}})
