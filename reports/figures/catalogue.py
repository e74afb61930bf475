"""The figures of a board."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import pandas as pd

from ..detection import FROC_FALSE_BOXES, SIZES
from ..manifest import Board
from ..metrics import Array
from ..standings import Ranking
from ..tables import Tables
from ..text import slugs
from . import axes
from .charts import by_method, interval_line, intervals, method_styles, score_axis, scores_of
from .drawing import STYLES, Chart, draw

DIAGONAL = np.array([[0.0, 0.0], [1.0, 1.0]])

Named = Iterator[tuple[str, Chart | None]]


def board_figures(
    board: Board, rankings: Sequence[Ranking], tables: Tables, budget: str
) -> dict[str, str]:
    """Return the SVG of each figure that the board has the data for, by name."""
    pooled, *sites = (ranking for ranking in rankings if ranking.level == board.level)
    charts = [*_intervals(pooled, sites), *_curves(pooled, tables), *_times(pooled)]
    return {name: draw(chart, context(board, budget)) for name, chart in charts if chart}


def context(board: Board, budget: str, split: str = "") -> str:
    phantom = "Generated phantom, not real CT. " * (board.origin == "phantom")
    return (
        f"{phantom}{board.suite} on {board.dataset}, {split or board.split_words}, "
        f"{budget} budget{', incomplete' * board.incomplete}."
    )


def _intervals(pooled: Ranking, sites: Sequence[Ranking]) -> Named:
    metric, places = pooled.metric, pooled.places
    scores = scores_of(places, metric.name)
    yield "intervals", intervals(f"{metric.title} with 95% intervals", metric.title, {"": scores})
    if len(sites) <= len(STYLES):
        at_sites = {site.site: scores_of(site.places, metric.name) for site in sites}
        in_order = {site: {name: own[name] for name in scores} for site, own in at_sites.items()}
        yield "sites", intervals(f"{metric.title} at each site", metric.title, in_order)
    distances = {"": scores_of(places, "a_distance")}
    yield "a-distance", intervals("A-distance between sites", "A-distance", distances)
    by_size = {size: scores_of(places, f"recall_{size}") for size in SIZES}
    yield "recall-by-size", intervals("Lesions found, by size", "Share found", by_size)


def _curves(ranking: Ranking, tables: Tables) -> Named:
    styles = method_styles(ranking)

    def traced(name: str) -> dict[str, Array]:
        return _points(tables.curves[tables.curves["curve"] == name], "x", "y")

    def frame(title: str, x: str, y: str) -> Chart:
        return Chart(title, axes.linear(x), axes.linear(y))

    roc = frame("ROC", "False positive rate", "Sensitivity")._replace(guide=DIAGONAL)
    yield "roc", by_method(roc, styles, traced("roc"), {})
    precision = frame("Precision and recall", "Recall", "Precision")
    yield "precision-recall", by_method(precision, styles, traced("precision-recall"), {})
    calibration = frame("Calibration", "Mean score", "Share positive")._replace(guide=DIAGONAL)
    bins = traced("calibration")
    yield "calibration", by_method(calibration, styles, bins, bins)

    rates = {rate: str(Fraction(rate)) for rate in FROC_FALSE_BOXES}
    false_boxes = axes.Axis("False boxes a slice", min(rates), max(rates), rates, log=True)
    found = _points(tables.froc.dropna(), "false_boxes", "recall")
    froc = Chart("FROC", false_boxes, axes.linear("Share of lesions found"))
    yield "froc", by_method(froc, styles, found, found)

    if losses := traced("loss"):
        loss = axes.fitting("Loss", np.concatenate(list(losses.values()))[:, 1])
        training = Chart("Training loss", axes.linear("Share of steps"), loss)
        yield "training", by_method(training, styles, losses, {})


def _times(ranking: Ranking) -> Named:
    """Give each kind of hardware a figure, as its times cannot be compared with another's."""
    by_hardware = defaultdict(list)
    for place in ranking.models:
        if (cost := place.row.cost) and cost.training_seconds > 0:
            timed = place.method, cost.training_seconds, ranking.score(place)
            by_hardware[place.row.hardware].append(timed)
    names = slugs("time" for _ in by_hardware)
    for name, (hardware, own) in zip(names, by_hardware.items(), strict=True):
        frame = Chart(
            f"{ranking.metric.title} against training time",
            axes.fitting(f"Seconds a trial on {hardware}", [seconds for _, seconds, _ in own]),
            score_axis(ranking.metric.title, [score for *_, score in own]),
        )
        points = {method: np.array([[x, score.mean]]) for method, x, score in own}
        lines = {method: interval_line(score, x)[:, ::-1] for method, x, score in own}
        yield name, by_method(frame, method_styles(ranking), lines, points)


def _points(table: pd.DataFrame, x: str, y: str) -> dict[str, Array]:
    points = table[[x, y]].to_numpy(float)
    return {str(method): points[rows] for method, rows in table.groupby("method").indices.items()}
