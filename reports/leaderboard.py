"""`leaderboard.html`: one self-contained page that names no file and no patient."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .manifest import Manifest
from .panels import Panel, make_panels
from .provenance import commands, environments
from .section import make_section
from .tables import Tables
from .templating import render

BUDGETS = {
    "smoke": "a check that everything runs, far too short to rank methods",
    "quick": "the papers' protocols with fewer pixels, channels and steps",
    "paper": "the papers' own sizes and schedules",
}


class Overview(NamedTuple):
    """What the top of the page says of some boards."""

    panels: list[Panel]
    leads: Counter[str]
    shortcuts: Counter[str]
    verdicts: Counter[str]
    findings: dict[str, list[str]]
    """The audit's sentences, by data."""

    @classmethod
    def of(cls, panels: list[Panel]) -> "Overview":
        return cls(
            panels,
            Counter(panel.lead.kind for panel in panels if panel.lead),
            Counter(panel.shortcut.kind for panel in panels if panel.shortcut),
            Counter(ruling.verdict for panel in panels for ruling in panel.rulings),
            _findings(panels),
        )


def render_leaderboard(manifest: Manifest, tables: Tables) -> str:
    """Return the page of a run whose tables are all at hand."""
    sections = [
        make_section(board, tables.where(**board.keys), manifest.budget)
        for board in manifest.boards
    ]
    return render_page(manifest, make_panels(manifest, sections))


def render_page(manifest: Manifest, panels: Sequence[Panel]) -> str:
    suites = defaultdict(list)
    for panel in panels:
        suites[panel.board.suite].append(panel)
    return render(
        "leaderboard.html",
        manifest=manifest,
        budget_words=BUDGETS.get(manifest.budget, ""),
        suites=suites,
        main=Overview.of([panel for panel in panels if not panel.secondary]),
        secondary=Overview.of([panel for panel in panels if panel.secondary]),
        commands=commands(manifest),
        environments=environments(manifest),
    )


def _findings(panels: Sequence[Panel]) -> dict[str, list[str]]:
    """Say each thing once, though several boards run on the same data."""
    digests = defaultdict(set)
    for panel in panels:
        digests[panel.board.data].add(panel.board.data_digest)
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for board in (panel.board for panel in panels):
        name = board.data if len(digests[board.data]) == 1 else board.dataset
        found[name] |= dict.fromkeys(finding.sentence for finding in board.findings)
    return {name: list(sentences) for name, sentences in found.items() if sentences}
