"""Findings as a terminal's table, a job summary and JUnit XML."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from ..text import as_markdown, printable
from .baseline import Baseline
from .check import Finding

HEADERS = ("metric", "baseline", "now", "change", "tolerance", "status")
JUNIT_TAGS = {"not gated": "skipped", "not comparable": "error"}


def verdict(findings: Sequence[Finding]) -> str:
    failed = Counter(finding.status for finding in findings if finding.failed)
    if not failed:
        return f"No drift: {sum(finding.status == 'ok' for finding in findings)} checks passed."
    return f"Failed: {', '.join(f'{count} {status}' for status, count in failed.items())}."


def terminal(findings: Sequence[Finding]) -> Iterator[RenderableType]:
    for board, own in _by_board(findings).items():
        yield Text(board, "bold")
        yield from (Text(f" {_sentence(each)}", _colour(each)) for each in own if not each.change)
        table = _table(*HEADERS)
        for finding in own:
            if cells := _cells(finding):
                table.add_row(*map(Text, cells), style=_colour(finding))
        if table.row_count:
            yield table
        yield ""
    yield Text(verdict(findings), "bold")


def baseline_tables(baseline: Baseline) -> Iterator[RenderableType]:
    for board in baseline.boards:
        seeds = f"{board.seeds} seeds" if board.seeds > 1 else "one seed, so the spread is unknown"
        yield Text(printable(f"{board.name}: {seeds}"), "bold")
        table = _table("metric", "baseline", "tolerance")
        for method, by_metric in board.methods.items():
            for metric, expected in by_metric.items():
                numbers = (f"{n:.3f}" for n in (expected.mean, expected.allowed(board.seeds)))
                table.add_row(Text(printable(f"{method}.{metric}")), *numbers)
        yield from (table, "")


def markdown(findings: Sequence[Finding]) -> str:
    lines = ["## covbench check", "", f"**{verdict(findings)}**"]
    for board, own in _by_board(findings).items():
        lines += ["", f"### {as_markdown(board)}", ""]
        lines += [f"- {_marked(_sentence(each), each)}" for each in own if not each.change]
        if rows := [[_marked(cell, each) for cell in _cells(each)] for each in own if each.change]:
            rule = ["---", *["--:"] * 4, "---"]
            lines += ["", *(f"| {' | '.join(row)} |" for row in [HEADERS, rule, *rows])]
    return "\n".join([*lines, ""])


def junit(findings: Sequence[Finding]) -> str:
    root = ElementTree.Element("testsuites", name="covbench check")
    for board, own in _by_board(findings).items():
        suite = ElementTree.SubElement(root, "testsuite", name=board, tests=str(len(own)))
        for finding in own:
            name = printable(finding.subject)
            case = ElementTree.SubElement(suite, "testcase", classname=board, name=name)
            measured = ", ".join(map(" ".join, zip(HEADERS, _cells(finding), strict=False)))
            message = measured or _sentence(finding)
            if finding.status == "ok":
                ElementTree.SubElement(case, "system-out").text = message
            else:
                tag = JUNIT_TAGS.get(finding.status, "failure")
                ElementTree.SubElement(case, tag, message=message)
        for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _table(corner: str, *headers: str) -> Table:
    columns = (Column(header, justify="right", no_wrap=True) for header in headers)
    first = Column(corner, overflow="fold")
    return Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))


def _by_board(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    boards = defaultdict(list)
    for finding in findings:
        boards[printable(finding.board)].append(finding)
    return boards


def _cells(finding: Finding) -> list[str]:
    if not finding.change:
        return []
    baseline, now, tolerance = finding.change
    numbers = f"{baseline:.3f}", f"{now:.3f}", f"{now - baseline:+z.3f}", f"{tolerance:.3f}"
    return [printable(finding.subject), *numbers, finding.status]


def _sentence(finding: Finding) -> str:
    return printable(f"{finding.subject} ({finding.status}): {finding.reason}")


def _colour(finding: Finding) -> str:
    return "red" if finding.failed else "" if finding.status == "ok" else "yellow"


def _marked(text: str, finding: Finding) -> str:
    return f"**{as_markdown(text)}**" if finding.failed else as_markdown(text)
