"""Boards as the page and the exports list them, each knowing its twin under the other split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .claims import Ruling, caveat, rulings
from .gaps import Gap, split_gap
from .leads import Lead, over_models, over_shortcuts
from .manifest import Board, Manifest
from .section import Section
from .standings import Ranking, standings
from .text import slugs


@dataclass(eq=False)
class Panel:
    """A board with all that is said about it."""

    board: Board
    section: Section
    slug: str
    budget: str
    twin: "Panel | None" = None

    @cached_property
    def rankings(self) -> list[Ranking]:
        return standings(self.board, self.section.tables)

    @property
    def ranking(self) -> Ranking | None:
        return next(iter(self.rankings), None)

    @cached_property
    def lead(self) -> Lead | None:
        return over_models(self.ranking) if self.ranking else None

    @cached_property
    def shortcut(self) -> Lead | None:
        return over_shortcuts(self.ranking) if self.ranking else None

    @cached_property
    def rulings(self) -> list[Ruling]:
        return rulings(self.section.tables.claims)

    @property
    def caveat(self) -> str:
        return caveat(self.board, self.budget)

    @property
    def secondary(self) -> bool:
        """Whether a board that keeps patients whole answers the same question."""
        return self.twin is not None and self.board.split == "paper"

    @property
    def mixed_libraries(self) -> bool:
        used = (row.libraries for row in self.board.rows.values() if row.complete)
        versions = {pair for libraries in used for pair in libraries.items()}
        return len(versions) > len(dict(versions))

    @cached_property
    def gap(self) -> Gap | None:
        if self.secondary or not (self.ranking and self.twin and self.twin.ranking):
            return None
        return split_gap(self.board, self.ranking, self.twin.board, self.twin.ranking, self.budget)


def make_panels(manifest: Manifest, sections: Sequence[Section]) -> list[Panel]:
    """Return the boards suite by suite, with twins side by side."""
    panels = [
        Panel(board, section, slug, manifest.budget)
        for board, section, slug in zip(
            manifest.boards, sections, board_slugs(manifest), strict=True
        )
    ]
    suites: dict[str, dict[str, list[Panel]]] = {}
    for panel in panels:
        twins = suites.setdefault(panel.board.suite, {}).setdefault(panel.board.dataset, [])
        for twin in twins:
            twin.twin, panel.twin = panel, twin
        twins.insert(panel.board.split == "paper", panel)
    return [panel for suite in suites.values() for twins in suite.values() for panel in twins]


def board_slugs(manifest: Manifest) -> list[str]:
    return slugs(" ".join(board.keys.values()) for board in manifest.boards)
