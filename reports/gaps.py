"""What splitting as the paper did adds to a score."""

from typing import NamedTuple

from .figures.catalogue import context
from .figures.charts import intervals
from .figures.drawing import draw
from .manifest import Board, Row
from .standings import Place, Ranking, Score


class Gap(NamedTuple):
    """The methods that ran alike under both splits."""

    metric: str
    """Its title."""
    lines: list[tuple[Place, Score, Score]]
    """Each with its score by patient, and as in the paper."""
    figure: str


def split_gap(
    strict: Board, by_patient: Ranking, loose: Board, as_in_paper: Ranking, budget: str
) -> Gap | None:
    """Compare a board with its twin under the paper's split, if only the split differs."""
    if not _same_data(strict, loose) or strict.changed != loose.changed:
        return None
    twins = {place.method: place for place in as_in_paper.ranked}
    lines = [
        (place, by_patient.score(place), twin.scores[by_patient.metric.name])
        for place in by_patient.ranked
        if (twin := twins.get(place.method)) and _same_method(place.row, twin.row)
    ]
    series = {
        strict.split_words: {place.method: score for place, score, _ in lines},
        loose.split_words: {place.method: score for place, _, score in lines},
    }
    title = by_patient.metric.title
    chart = intervals(f"{title} under each split", title, series)
    return Gap(title, lines, draw(chart, context(strict, budget, "both splits"))) if chart else None


def _same_data(strict: Board, loose: Board) -> bool:
    """Allow for the pictures with both labels, which only the paper's split keeps."""
    left_out, kept = (
        [finding.count for finding in board.findings if finding.kind == "conflicting-labels"]
        for board in (strict, loose)
    )
    return strict.data_digest == loose.data_digest or (bool(kept) and left_out == kept)


def _same_method(first: Row, second: Row) -> bool:
    # A later covbench may know more settings.
    shared = first.settings.keys() & second.settings.keys()
    return first.weights == second.weights and all(
        first.settings[key] == second.settings[key] for key in shared
    )
