"""The top of the leaderboard: what a reader should know after ten seconds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .panels import Panel
from .text import counted

OUTCOMES = {
    "beaten": "no better than a shortcut",
    "tie": "tied",
    "disputed": "disputed",
    "contradicted": "contradicted",
    "inconclusive": "inconclusive",
}
NOT_JUDGED = {
    "held so far": "held so far",
    "no test": "without a valid test",
    "alone": "without a rival",
    "not run": "not run",
}
"""These are neither a yes nor a no, so they count in no "1 of 3"."""


class Answer(NamedTuple):
    """One question, over all boards."""

    question: str
    headline: str
    rest: str


class Overview(NamedTuple):
    """What is said of some boards together."""

    panels: list[Panel]
    answers: list[Answer]
    findings: dict[str, list[str]]
    """The audit's sentences, by data."""

    @classmethod
    def of(cls, panels: list[Panel]) -> "Overview":
        asked: dict[str, list[str]] = {
            "Is the best model's lead real?": [p.lead.kind for p in panels if p.lead],
            "Does it beat shortcuts, such as picture size alone?": [
                panel.shortcut.kind for panel in panels if panel.shortcut
            ],
        }
        answers = [
            _answer(question, kinds, f"On {kinds.count('real')} of", "board")
            for question, kinds in asked.items()
            if kinds
        ]
        if verdicts := [ruling.verdict for panel in panels for ruling in panel.rulings]:
            supported = f"Supported: {verdicts.count('supported')} of"
            answers.append(_answer("Did the papers' claims hold?", verdicts, supported, "claim"))
        return cls(panels, answers, _findings(panels))


def _answer(question: str, kinds: list[str], opening: str, noun: str) -> Answer:
    tally, judged = Counter(kinds), sum(kind not in NOT_JUDGED for kind in kinds)
    words = OUTCOMES | {kind: f"{'more ' * bool(judged)}{why}" for kind, why in NOT_JUDGED.items()}
    return Answer(
        question,
        f"{opening} {counted(judged, noun)}" if judged else "That cannot be told",
        ", ".join(f"{tally[kind]} {said}" for kind, said in words.items() if tally[kind]),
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
