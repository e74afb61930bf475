"""What a run prints: its plan, its progress and its closing table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from ..datamodules.audit.findings import Finding
from ..reports.claims import caveat
from ..reports.manifest import Board
from ..reports.standings import PHANTOM_WARNING, Ranking, standings
from .printing import console, show_finding
from .record import Record
from .reporting import Outcome

# These import torch, which `covbench report` does without.
if TYPE_CHECKING:
    from .plan import Plan, PlannedBoard
    from .trial import Trial

START_UP_SECONDS = 15
BEATEN = "! "


def show_plan(plan: Plan, pending: Sequence[Trial]) -> None:
    say = console.print
    if any(planned.board.origin == "phantom" for planned in plan.boards):
        say(PHANTOM_WARNING, style="yellow")
    say(f"Budget {plan.budget}, split {plan.request.split}, {plan.hardware}, into {plan.out}")
    _show_audits(plan.boards)
    waiting = {trial.id for trial in pending}
    for planned in plan.boards:
        board = planned.board
        say(f"  {board.name}")
        for name, ids in _trials_by_line(planned).items():
            say(f"    {name}: {len(waiting & ids)} of {len(ids)} trials to run")
        for name, row in board.rows.items():
            if row.left_out:
                say(f"    {name}: {row.absence} {row.remedy}", style="yellow")
    for line in plan.skipped:
        say(line, style="yellow")
    if pending:
        speed_up = plan.hardware.speed_up(plan.workers)
        seconds = _makespan([trial.expected_seconds for trial in pending], speed_up)
        estimate = _duration(START_UP_SECONDS + seconds)
        say(f"{len(pending)} trials, {plan.workers} at a time: roughly {estimate}.", style="bold")
    else:
        say("Every trial is already finished.", style="bold")
    if plan.request.data:
        for note in dict.fromkeys(note for planned in plan.boards for note in planned.board.notes):
            say(note, style="yellow")


def _show_audits(boards: Sequence[PlannedBoard]) -> None:
    """Say each thing once, though several suites run on the same data."""
    findings: dict[str, dict[str, Finding]] = {}
    for planned in boards:
        own = {finding.sentence: finding for finding in planned.layout.findings}
        findings[planned.board.dataset] = findings.get(planned.board.dataset, {}) | own
    shown: list[Finding] = []
    for dataset, found in findings.items():
        if new := [finding for finding in found.values() if finding not in shown]:
            console.print(f"Audit of {dataset}; the run's audit.csv lists every file")
        for finding in new:
            show_finding(finding, most_sets=2)
        shown += new


def _trials_by_line(planned: PlannedBoard) -> dict[str, set[str]]:
    """Return each method's trial IDs, with the shortcuts as one."""
    ids = defaultdict(set)
    for name, row in planned.board.rows.items():
        for trial_id in row.trials:
            ids["shortcuts" if row.shortcut else name].add(trial_id)
    return ids


class Tracker:
    """Counts finished trials, and corrects the time estimate by how long each kind really took."""

    def __init__(self, plan: Plan, pending: Sequence[Trial], progress: Progress) -> None:
        self.workers, self.progress = plan.workers, progress
        self.waiting = {trial.id: trial for trial in pending}
        self.names = {
            trial_id: f"{planned.board.suite} on {planned.board.dataset}, {name}"
            for planned in plan.boards
            for name, ids in _trials_by_line(planned).items()
            for trial_id in ids
        }
        self.left = Counter(self.names[id_] for id_ in self.waiting)
        self.slowness: dict[str, float] = {}
        total = sum(trial.expected_seconds for trial in pending)
        self.task = progress.add_task(self._status(), total=total)

    def __call__(self, trial: Trial, result: Record | BaseException) -> None:
        name = self.names[trial.id]
        self.waiting.pop(trial.id, None)
        self.left[name] -= 1
        if isinstance(result, Record):
            took = result.training_seconds + sum(tested.seconds for tested in result.tested)
            self.slowness[name] = took / trial.expected_seconds
        else:
            fold = f"repeat {trial.folds[0].repeat}, fold {trial.folds[0].index}"
            cause = f"{type(result).__name__}: {result}"
            console.print(f"FAILED {name}, {fold}: {cause}", style="red")
        self.progress.update(self.task, advance=trial.expected_seconds, description=self._status())
        if not self.left[name]:
            console.print(f"Ended {name}; {self._status()}")

    def _status(self) -> str:
        usual = sum(self.slowness.values()) / len(self.slowness) if self.slowness else 1
        seconds = [
            trial.expected_seconds * self.slowness.get(self.names[id_], usual)
            for id_, trial in self.waiting.items()
        ]
        return f"{len(seconds)} trials and about {_duration(_makespan(seconds, self.workers))} left"


@contextmanager
def tracking(plan: Plan, pending: Sequence[Trial]) -> Iterator[Tracker]:
    """Show the plan, and then how far it has got."""
    show_plan(plan, pending)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    hidden = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as progress:
        yield Tracker(plan, pending, progress)


def show_outcome(outcome: Outcome) -> None:
    for board in outcome.manifest.boards:
        console.print(f"\n{board.name}", style="bold")
        if rankings := [r for r in standings(board, outcome.scores) if r.level == board.level]:
            _show_rankings(*rankings)
        for name, row in board.rows.items():
            if row.absence:
                console.print(f" {name} is {row.absence} {row.remedy}", style="yellow")
        _show_claims(board, outcome)
    if any(board.origin == "phantom" for board in outcome.manifest.boards):
        console.print(f"\n{PHANTOM_WARNING}", style="yellow")
    console.print(f"\nLeaderboard: {outcome.path / 'leaderboard.html'}")


def _show_rankings(pooled: Ranking, *sites: Ranking) -> None:
    metrics = [metric for metric in pooled.metrics if metric.headline]
    lines = {p.method: [str(p.scores[metric.name]) for metric in metrics] for p in pooled.places}
    marked = {BEATEN * (name in pooled.beaten) + name: cells for name, cells in lines.items()}
    _show_table("method", [metric.short for metric in metrics], marked)
    if sites:
        lead = metrics[0]
        cells = [
            {
                p.method: BEATEN * (p.method in site.beaten) + str(p.scores[lead.name])
                for p in site.places
            }
            for site in sites
        ]
        lines = {method: [column[method] for column in cells] for method in lines}
        _show_table(f"{lead.short} by site", [site.site for site in sites], lines)
    if any(ranking.beaten for ranking in (pooled, *sites)):
        warning = f" {BEATEN}does not beat the best shortcut on {metrics[0].short}"
        console.print(warning, style="yellow")


def _show_claims(board: Board, outcome: Outcome) -> None:
    claims = outcome.scores.where(**board.keys).claims
    if len(claims):
        verdicts = claims["verdict"].value_counts().items()
        tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts)
        console.print(f" The paper's claims, by rival and metric: {tally}.")
        console.print(f" {caveat(board, outcome.manifest.budget)}", style="dim")


def _show_table(corner: str, headers: Sequence[str], lines: dict[str, list[str]]) -> None:
    columns = Column(corner, overflow="fold"), *(Column(h, justify="right") for h in headers)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for name, cells in lines.items():
        table.add_row(name, *cells)
    console.print(table)


def _makespan(seconds: Sequence[float], workers: int) -> float:
    return max([sum(seconds) / workers, *seconds])


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
