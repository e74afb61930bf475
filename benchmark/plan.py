"""From a request to boards of trials. Planning trains nothing and writes no results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..datamodules.folds import Fold
from ..datamodules.protocols import Experiment
from ..reports.manifest import Board, Notice
from .command_options import recorded_options
from .contenders import Contender, Entrants
from .errors import InputError
from .hardware import Hardware
from .layout import Layout
from .request import Budget, Request
from .settings import make_protocol, protocol_overrides
from .shards import Shard
from .sources import Sources
from .specs import by_name
from .suite import SHORTCUTS, Suite, Values, load_suites
from .trial import Trial


@dataclass(frozen=True)
class PlannedBoard:
    """A board as `run.json` will describe it, with what is needed to fill it."""

    board: Board
    layout: Layout
    trials: dict[str, list[Trial]]
    """By method."""


@dataclass(frozen=True)
class Plan:
    """All that a run will do."""

    request: Request
    budget: Budget
    out: Path
    hardware: Hardware
    workers: int
    boards: list[PlannedBoard]
    skipped: list[str]
    """Suites that cannot run and data that none used, each with the reason."""


def make_plan(request: Request) -> Plan:
    """Check the whole request, read its data, and list its trials."""
    shard = Shard.parse(request.shard)
    suites, hardware = load_suites(request.suite), Hardware.choose(request)
    budget = hardware.budget(request)
    entrants = Entrants(request, suites, budget, hardware)
    protocols = []
    for suite in (suite for suite in suites if suite.name in entrants.by_suite):
        changed = protocol_overrides(suite, entrants.overrides)
        protocols.append(
            (suite, make_protocol(suite, suite.layers(budget, entrants.data), changed), changed)
        )
    sources, boards = Sources(request), []
    for suite, protocol, changed in protocols:
        if experiments := sources.experiments(suite, protocol):
            contenders = entrants.ready(suite)
            boards += [_board(request, suite, each, changed, contenders) for each in experiments]
    # Shortcuts that merely came along do not make a run.
    runnable = {name for planned in boards for name in planned.trials}
    if not runnable - (SHORTCUTS.keys() - set(request.methods)):
        left_out = {
            f"{name} is {row.absence} {row.remedy}": None
            for planned in boards
            for name, row in planned.board.rows.items()
            if row.left_out
        }
        raise InputError("\n".join(["Nothing can run.", *sources.skipped, *left_out]))
    label = "+".join(path.resolve().name for path in request.data) or "phantom"
    out = request.out or Path("runs", f"{label}-{budget}{shard.suffix}")
    detectors = any(planned.board.protocol == "transfer" for planned in boards)
    workers = request.workers or hardware.workers(budget, detectors)
    said = [*sources.skipped, *sources.unused(), *entrants.notes]
    return Plan(request, budget, out, hardware, workers, boards, said)


def _board(
    request: Request,
    suite: Suite,
    experiment: Experiment,
    changed: Values,
    contenders: dict[str, Contender],
) -> PlannedBoard:
    cohort, layout = experiment.cohort, Layout.of(experiment)
    trials = {
        name: [
            Trial(each.method, cohort, folds, request.seed, suite.a_distance, each.row.weights)
            for folds in _by_training(experiment.folds, each.method.adapts)
        ]
        for name, each in contenders.items()
        if not each.row.left_out
    }
    added = by_name(request.models)
    rows = {
        name: each.row.model_copy(
            update={
                "trials": _folds_by_id(trials.get(name, [])),
                "options": recorded_options(request, name if name in added else ""),
            }
        )
        for name, each in contenders.items()
    }
    board = Board(
        suite=suite.name,
        dataset=cohort.name,
        split=request.split,
        title=suite.title,
        source=suite.source,
        paper=suite.paper,
        changed=changed,
        protocol=experiment.kind,
        origin=cohort.origin,
        grouping=cohort.grouping,
        level=cohort.level,
        credits=cohort.credits,
        notes=cohort.notes,
        findings=tuple(Notice(**each.model_dump(exclude={"sets"})) for each in layout.findings),
        data_digest=cohort.digest(),
        folds_digest=layout.folds_digest(),
        layout=layout.digest(),
        rows=rows,
    )
    return PlannedBoard(board, layout, trials)


def _by_training(folds: Sequence[Fold], adapts: bool) -> list[tuple[Fold, ...]]:
    """Gather the folds that would train a method identically."""
    gathered = defaultdict(list)
    for fold in folds:
        seen = (fold.train, fold.val, *([fold.unlabelled] if adapts else []))
        gathered[fold.repeat, *(rows.tobytes() for rows in seen)].append(fold)
    return [tuple(alike) for alike in gathered.values()]


def _folds_by_id(trials: Sequence[Trial]) -> dict[str, list[tuple[int, int]]]:
    return {trial.id: [(fold.repeat, fold.index) for fold in trial.folds] for trial in trials}
