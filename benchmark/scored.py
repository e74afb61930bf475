"""Boards as scored and drawn, kept in the run folder so that only those that change are redone."""

from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from ..datamodules.cache import digest, file_digest
from ..reports.claims import judge_claims
from ..reports.curves import trace_curves
from ..reports.manifest import Board, Row
from ..reports.scoring import score_board
from ..reports.section import Section, make_section
from ..reports.tables import Tables
from .gather import gather, with_cost
from .layout import Layout
from .run_folder import KEPT, RunFolder

PACKAGE = Path(__file__).parents[1]
CODE = ("benchmark/*.py", "datamodules/*.py", "reports/**/*.py", "reports/templates/*.*")
LIBRARIES = ("jinja2", "numpy", "pandas", "scikit-learn", "scipy")


class Scored(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """A `Section` on disk."""

    key: str
    rows: dict[str, Row]
    tables: dict[str, dict[str, list[Any]]]
    html: str
    figures: dict[str, str]
    design: str

    @classmethod
    def of(cls, key: str, board: Board, section: Section) -> Self:
        named = section.tables._asdict().items()
        tables = {name: table.to_dict("list") for name, table in named if len(table)}
        values = {"key": key, "rows": board.rows, "tables": tables}
        return cls.model_validate(section._asdict() | values)

    def section(self) -> Section:
        tables = Tables(**{name: pd.DataFrame(table) for name, table in self.tables.items()})
        return Section(tables, self.html, self.figures, self.design)


class SavedBoard:
    """A board with what its folder holds of it at this moment."""

    def __init__(self, folder: RunFolder, planned: Board, budget: str) -> None:
        self.folder, self.planned, self.budget = folder, planned, budget
        self.trials = {
            name: [folder.digest(f"trials/{id_}.json") for id_ in row.trials]
            for name, row in planned.rows.items()
        }
        """The digests of each row's records. Content decides, as a copied file's time may not."""
        self.key = digest(
            _report_code(),
            budget,
            planned.model_dump_json(exclude={"rows": {"__all__": {"finished", "cost", "remedy"}}}),
            folder.digest(f"layouts/{planned.layout}.json"),
            {name: digests for name, digests in self.trials.items() if all(digests)},
        )
        """Names all that its section depends on. A method that lacks a record is in no table."""

    def gather(self, layout: Layout) -> tuple[Board, Tables]:
        return gather(self.folder, self.planned, layout)

    def recalled(self) -> tuple[Board, Section] | None:
        """Return what `score` gave, unless anything that it was made from has changed."""
        scored = self.folder.read(self._file, Scored)
        if not scored or scored.key != self.key:
            return None
        rows = {
            name: scored.rows[name].model_copy(update={"remedy": row.remedy})
            if all(self.trials[name])
            else with_cost(row, list(self.folder.records(row).values()))
            for name, row in self.planned.rows.items()
        }
        return self.planned.model_copy(update={"rows": rows}), scored.section()

    def score(self, board: Board, gathered: Tables) -> tuple[Board, Section]:
        # On such small products more threads mostly wait, and their number moves the last digits.
        with threadpool_limits(1, "blas"):
            tables = trace_curves(board, judge_claims(board, score_board(board, gathered)))
            scored = Scored.of(self.key, board, make_section(board, tables, self.budget))
        self.folder.write(self._file, scored.model_dump_json())
        return board, scored.section()

    @property
    def _file(self) -> str:
        return f"{KEPT}/{digest(self.planned.keys)}.json"


@cache
def _report_code() -> str:
    files = sorted(path for pattern in CODE for path in PACKAGE.glob(pattern))
    return digest([*map(file_digest, files)], [*map(metadata.version, LIBRARIES)])
