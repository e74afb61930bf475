"""The kinds of chart: intervals side by side, a curve for each method, and a scatter."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..metrics import Array
from ..standings import Place, Ranking, Score
from ..text import counted
from . import axes
from .axes import Axis
from .drawing import MUTED, NO_POINTS, SHORTCUT, STYLES, Chart, Style, Trace

Scores = Mapping[str, Score]
"""By method."""


def method_styles(ranking: Ranking) -> dict[str, Style]:
    """Pick out the suite's first model, the best ones and the best shortcut, in order of rank."""
    models = ranking.models
    first = sorted(models, key=lambda place: place.row.position)[:1]
    picked = list(dict.fromkeys(place.method for place in (*first, *models)))[: len(STYLES)]
    in_order = (place.method for place in models if place.method in picked)
    styles = dict(zip(in_order, STYLES, strict=False))
    if shortcut := ranking.best_shortcut:
        styles[shortcut.method] = SHORTCUT
    return styles


def scores_of(places: Sequence[Place], metric: str) -> Scores:
    return {place.method: place.scores[metric] for place in places}


def score_axis(title: str, scores: Sequence[Score]) -> Axis:
    return axes.linear(title, [(score.mean, score.ci_low, score.ci_high) for score in scores])


def interval_line(score: Score, y: float) -> Array:
    ends = np.array([[score.ci_low, y], [score.ci_high, y]])
    return NO_POINTS if np.isnan(ends).any() else ends


def intervals(title: str, axis: str, series: Mapping[str, Scores]) -> Chart | None:
    """Give each method a line, and on it a score with its interval from each named series."""
    defined = {
        name: kept
        for name, scores in series.items()
        if (kept := {method: score for method, score in scores.items() if not np.isnan(score.mean)})
    }
    if not defined:
        return None
    methods = list(dict.fromkeys(method for scores in defined.values() for method in scores))
    styles = [style._replace(dash="none") for style in STYLES]
    traces = []
    for place, scores in enumerate(defined.values()):
        for method, score in scores.items():
            y = methods.index(method) + (place - (len(defined) - 1) / 2) / (len(defined) + 1)
            point = np.array([[score.mean, y]])
            traces.append(Trace(method, styles[place], interval_line(score, y), point))
    return Chart(
        title,
        score_axis(axis, [score for scores in defined.values() for score in scores.values()]),
        axes.categories(methods),
        traces,
        legend=list(zip(defined, styles, strict=False)) if len(series) > 1 else (),
        height=len(methods) * (12 + 8 * len(defined)),
    )


def by_method(
    frame: Chart,
    styles: Mapping[str, Style],
    lines: Mapping[str, Array],
    points: Mapping[str, Array],
) -> Chart | None:
    """Fill an empty chart. Methods without a style are grey: twenty colours tell nothing."""
    if not (methods := dict.fromkeys([*lines, *points])):
        return None
    legend = [(method, style) for method, style in styles.items() if method in methods]
    muted = [(method, MUTED) for method in methods if method not in styles]
    traces = [
        Trace(method, style, lines.get(method, NO_POINTS), points.get(method, NO_POINTS))
        for method, style in legend + muted
    ]
    rest = [(counted(len(muted), "other"), MUTED)] if len(muted) > 1 else muted
    return frame._replace(traces=traces, legend=legend + rest)
