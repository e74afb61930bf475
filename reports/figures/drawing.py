"""From lines and points in the data's units to an SVG file."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..metrics import Array
from ..templating import render
from .axes import Axis

WIDTH, TOP, RIGHT, LINE = 380, 32, 366, 16
LETTER = 6.5
"""About the width of a letter of a label, in the widest of the usual fonts."""
LONGEST_LABEL = 26
NO_POINTS: Array = np.empty((0, 2))


class Style(NamedTuple):
    """No two differ in colour alone."""

    colour: str
    dash: str
    marker: str
    """A path that starts from the marked point."""
    width: float = 1.7


CIRCLE = "m-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0"
STYLES = (
    # Okabe and Ito's colours, which the colour-blind can tell apart.
    Style("#0072b2", "none", CIRCLE),
    Style("#d55e00", "7 3", "m-3-3h6v6h-6z"),
    Style("#009e73", "3 2", "m0-4.2 4.2 4.2-4.2 4.2-4.2-4.2z"),
    Style("#cc79a7", "9 3 2 3", "m0-4 4 7h-8z"),
    Style("#e69f00", "13 3", "m0 4 4-7h-8z"),
    Style("#56b4e9", "5 2 1 2", "m4 0-7 4v-8z"),
)
SHORTCUT = Style("currentColor", "1.5 2.5", "m-1-4h2v3h3v2h-3v3h-2v-3h-3v-2h3z", 1.5)
MUTED = Style("#999999", "none", "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0", 0.7)


class Trace(NamedTuple):
    """What is drawn for one method, as (points, 2) arrays."""

    method: str
    style: Style
    line: Array
    points: Array


class Chart(NamedTuple):
    """The first trace is drawn on top."""

    title: str
    x: Axis
    y: Axis
    traces: Sequence[Trace] = ()
    legend: Sequence[tuple[str, Style]] = ()
    guide: Array = NO_POINTS
    """A faint line to compare with."""
    height: float = 250
    """Of the area between the axes."""


def draw(chart: Chart, context: str) -> str:
    """Return the SVG, with the `context` in small print so that it is never lost."""
    labels = [_shortened(label) for label in chart.y.ticks.values()]
    left = round(10 + LETTER * max(map(len, labels)) + LINE * bool(chart.y.title))
    bottom = TOP + chart.height

    def across(values: Sequence[float] | Array) -> Array:
        return (left + (RIGHT - left) * chart.x.share(values)).round(1)

    def down(values: Sequence[float] | Array) -> Array:
        return (bottom - chart.height * chart.y.share(values)).round(1)

    def placed(points: Array) -> Array:
        return np.column_stack([across(points[:, 0]), down(points[:, 1])])

    def line(points: Array) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in _corners(placed(points)))

    def marks(trace: Trace) -> str:
        return "".join(f"M{x:g} {y:g}{trace.style.marker}" for x, y in placed(trace.points))

    legend_top = bottom + 54
    keys = [(_shortened(label, 2 * LONGEST_LABEL), style) for label, style in chart.legend]
    columns = 1 if any(len(label) > LONGEST_LABEL - 3 for label, _ in keys) else 2
    context_top = legend_top + LINE * -(-len(keys) // columns) + 2
    small_print = textwrap.wrap(context, 68)
    return render(
        "chart.svg",
        chart=chart,
        width=WIDTH,
        height=context_top + 12 * len(small_print) - 6,
        frame={"left": left, "right": RIGHT, "top": TOP, "bottom": bottom},
        x_ticks=zip(across([*chart.x.ticks]), chart.x.ticks.values(), strict=True),
        y_ticks=zip(down([*chart.y.ticks]), labels, strict=True),
        guide=line(chart.guide),
        traces=[(trace, line(trace.line), marks(trace)) for trace in reversed(chart.traces)],
        legend=[
            (4 + WIDTH // 2 * (place % columns), legend_top + LINE * (place // columns), *key)
            for place, key in enumerate(keys)
        ],
        small_print=[(context_top + 12 * place, text) for place, text in enumerate(small_print)],
    )


def _corners(points: Array) -> Array:
    """Drop the points inside level stretches, which make up much of a good ROC curve."""
    height, inside = points[:, 1], np.zeros(len(points), bool)
    inside[1:-1] = (height[:-2] == height[1:-1]) & (height[1:-1] == height[2:])
    return points[~inside]


def _shortened(label: str, most: int = LONGEST_LABEL) -> str:
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"
