"""What is shown of one board, as far as it depends on no other. This is the costly part."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from .breakdown import Confusion, by_patient
from .claims import caveat, rulings
from .figures.catalogue import board_figures
from .figures.charts import score_axis
from .manifest import Board
from .metrics import METRICS
from .papers import Figures
from .significance import FEWEST_PATIENTS
from .standings import Ranking, standings
from .tables import Tables
from .templating import render
from .text import counted


class Section(NamedTuple):
    """Names no file and no patient."""

    tables: Tables
    """Without the per-image ones."""
    html: str
    figures: dict[str, str]
    """SVG, by name."""
    design: str
    """The protocol and the size of the test set, in words."""


class Published(NamedTuple):
    """The one figure of a paper that stands in a method's line."""

    metric: str
    value: float
    table: Figures


def make_section(board: Board, tables: Tables, budget: str) -> Section:
    """Show a board from its own scored tables."""
    rankings, outputs = standings(board, tables), tables.by_method()
    figures = board_figures(board, rankings, tables, budget) if rankings else {}
    html = render(
        "section.html",
        board=board,
        rankings=rankings,
        axis_of=lambda ranking: score_axis("", [*map(ranking.score, ranking.ranked)]),
        figures={name: Markup(svg) for name, svg in figures.items()},
        confusions={method: Confusion.of(own, board.level) for method, own in outputs.items()},
        patients=_few_patients(rankings, outputs),
        published=_published(board, list(outputs)),
        rulings=rulings(tables.claims),
        caveat=caveat(board, budget),
    )
    return Section(tables.with_per_image(Tables()), html, figures, _design(board, outputs))


def _few_patients(
    rankings: Sequence[Ranking], outputs: dict[str, Tables]
) -> tuple[str, dict[str, list[float]]] | None:
    """Where patients are too few for a test, give a metric's title and its value for each."""
    if not outputs or _first(outputs).predictions["patient"].nunique() >= FEWEST_PATIENTS:
        return None
    ranking = rankings[0]
    metric = ranking.metric if ranking.metric.name != "auc" else METRICS["accuracy"]
    methods = (place.method for place in ranking.ranked)
    return metric.title, {method: by_patient(outputs[method], metric.name) for method in methods}


def _published(board: Board, methods: Sequence[str]) -> dict[str, Published]:
    found: dict[str, Published] = {}
    for table in board.paper.figures:
        for method in methods:
            if values := table.methods.get(method):
                metric = next(name for name in ("auc", "accuracy", *values) if name in values)
                found.setdefault(method, Published(metric, values[metric], table))
    return found


def _design(board: Board, outputs: dict[str, Tables]) -> str:
    if not outputs:
        return ""
    tested = _first(outputs).predictions.nunique()
    protocol = {
        "cross-validation": f"{tested['repeat']} \N{MULTIPLICATION SIGN} {tested['fold']}-fold "
        "cross-validation",
        "fixed-split": f"One fixed split with {counted(tested['repeat'], 'seed')}",
        "transfer": f"Transfer to another site with {counted(tested['repeat'], 'seed')}",
    }[board.protocol]
    patients = {
        "patient": f" of {counted(tested['patient'], 'patient')}",
        "inferred": f" of {counted(tested['patient'], 'inferred patient')}",
        "slice": "",
    }[board.grouping]
    level = ", scored by scan" * (board.level == "patient")
    return f"{protocol}, tested on {counted(tested['image'], 'slice')}{patients}{level}."


def _first(outputs: dict[str, Tables]) -> Tables:
    """Every method of a board is tested on the same slices, so any one tells which."""
    return next(iter(outputs.values()))
