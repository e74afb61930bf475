"""What the gate reads from a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..manifest import Board, Manifest
from ..tables import BOARD, VIEW, Tables, read_columns
from .baseline import Conditions


class Observed(NamedTuple):
    """A board of one run."""

    board: Board
    conditions: Conditions
    scores: dict[str, dict[str, float]]
    """By method, then by metric: over all sites, at the level that ranks, and where defined."""
    leaking_patients: int
    """How many have two roles in one fold of a split that promises to keep them whole."""

    @property
    def unfinished(self) -> dict[str, str]:
        """Say why methods have no scores."""
        return {
            name: row.absence or "not in results.csv"
            for name, row in self.board.rows.items()
            if not row.complete or name not in self.scores
        }

    @property
    def seed(self) -> int:
        return max((row.seed for row in self.board.rows.values()), default=0)


def observe(manifest: Manifest, folder: Path) -> Iterator[Observed]:
    """Read the boards of a run folder from its tables."""
    tables = Tables(
        folds=read_columns(folder / "folds.csv", [*BOARD, "repeat", "fold", "patient", "role"]),
        results=read_columns(folder / "results.csv", [*VIEW, "method", "metric"], ["mean"]),
    )
    for board in manifest.boards:
        own = tables.where(**board.keys, site="all", level=board.level)
        if own.folds.empty:
            raise ValueError(f"folds.csv has no row for {board.suite} on {board.dataset}")
        conditions = Conditions(
            **board.keys,
            budget=manifest.budget,
            protocol=board.protocol,
            level=board.level,
            repeats=own.folds["repeat"].nunique(),
            folds=own.folds["fold"].nunique(),
            data_digest=board.data_digest,
            folds_digest=board.folds_digest,
        )
        scores: dict[str, dict[str, float]] = {}
        for method, metric, mean in own.results[["method", "metric", "mean"]].dropna().to_numpy():
            scores.setdefault(method, {})[metric] = mean
        leaking = _in_two_roles(own.folds) if board.split == "patient" else 0
        yield Observed(board, conditions, scores, leaking)


def _in_two_roles(folds: pd.DataFrame) -> int:
    roles = folds.drop_duplicates()
    return roles["patient"][roles.duplicated(["repeat", "fold", "patient"])].nunique()
