"""Tables and figures for a paper."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .figures.catalogue import context
from .metrics import THRESHOLD
from .panels import Panel
from .provenance import Recipe, changes
from .standings import ALPHA, Place, Ranking
from .text import DASH, as_latex, as_markdown, number, span

TEXT_COLUMNS = 2
KEY = (
    f"Means over repeats; 95% interval in brackets. Positive at a score of {THRESHOLD} or more. "
    "Against leader: the paired test against the best model, with Holm's adjustment; "
    f"a tie is a p-value of {ALPHA} or more."
)


class Sheet(NamedTuple):
    """A table in plain text."""

    caption: str
    header: list[str]
    lines: list[list[str]]


def exports(panels: Sequence[Panel]) -> Iterator[tuple[str, str]]:
    """Yield each file's name and text: a folder for each board that has results."""
    for panel in (panel for panel in panels if panel.rankings):
        sheets = [_sheet(panel, ranking) for ranking in panel.rankings]
        yield f"{panel.slug}/results.md", "\n".join(map(_markdown, sheets))
        yield f"{panel.slug}/results.tex", "\n".join(map(_latex, sheets))
        figures = panel.section.figures | ({"splits": panel.gap.figure} if panel.gap else {})
        yield from ((f"{panel.slug}/{name}.svg", svg) for name, svg in figures.items())


def _sheet(panel: Panel, ranking: Ranking) -> Sheet:
    board, sides = panel.board, ranking.against_leader
    pooled = ranking.site == "all"
    where = "All sites" if pooled else f"Site {ranking.site} alone"
    caption = [
        context(board, panel.budget),
        *([panel.section.design, *board.notes] if pooled else []),
        f"{where}, by {ranking.level}." * (len(panel.rankings) > 1),
        *(f"{name} is {row.absence}" for name, row in board.rows.items() if row.unfinished),
        KEY,
    ]
    metrics = [metric.short for metric in (ranking.metric, *ranking.main_metrics)]
    header = ["Method", "Pretraining", "Pixels", "Steps", *metrics, "Against leader"]
    lines = [[*_line(ranking, place), sides.get(place.method, DASH)] for place in ranking.places]
    return Sheet(" ".join(filter(None, caption)), header, lines)


def _line(ranking: Ranking, place: Place) -> list[str]:
    row, score = place.row, ranking.score(place)
    remarks = ["shortcut"] * row.shortcut + ["predicted elsewhere"] * row.elsewhere + changes(row)
    return [
        _with_brackets(row.title, ", ".join(remarks)),
        *Recipe.of(row),
        _with_brackets(number(score.mean), span(score.ci_low, score.ci_high)),
        *(number(place.scores[metric.name].mean) for metric in ranking.main_metrics),
    ]


def _with_brackets(text: str, remark: str) -> str:
    return f"{text} ({remark})" if remark else text


def _markdown(sheet: Sheet) -> str:
    header, *lines = ([*map(as_markdown, line)] for line in (sheet.header, *sheet.lines))
    rule = ["---" if place < TEXT_COLUMNS else "--:" for place in range(len(header))]
    table = (f"| {' | '.join(line)} |" for line in (header, rule, *lines))
    return "\n".join([as_markdown(sheet.caption), "", *table, ""])


def _latex(sheet: Sheet) -> str:
    header, *lines = (
        " & ".join(map(as_latex, line)) + r" \\" for line in (sheet.header, *sheet.lines)
    )
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table*}",
            rf"\caption{{{as_latex(sheet.caption)}}}",
            r"\smallskip",
            r"\resizebox{\linewidth}{!}{%",
            rf"\begin{{tabular}}{{{('l' * TEXT_COLUMNS).ljust(len(sheet.header), 'r')}}}",
            *(r"\toprule", header, r"\midrule", *lines, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
            "",
        ]
    )
