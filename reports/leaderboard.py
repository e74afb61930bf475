"""`leaderboard.html`: one self-contained page that names no file and no patient."""

from collections import defaultdict
from collections.abc import Sequence

from .manifest import Manifest
from .overview import Overview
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
