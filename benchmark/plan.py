"""From a request to boards of trials. Planning trains nothing and writes no results."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..datamodules.cache import file_digest
from ..datamodules.folds import Fold
from ..datamodules.protocols import Experiment
from ..lightning_modules.weights import NotDownloadedError, WeightsError
from ..reports.manifest import Board, Notice, Row
from .errors import InputError, unknown
from .hardware import Hardware
from .layout import Layout
from .methods.base import Method
from .request import Budget, Request
from .settings import Override, check_overrides, make_method, make_protocol, overridden
from .sources import Sources
from .suite import SHORTCUTS, Data, Entry, Suite, load_suites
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
    boards: list[PlannedBoard] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Suites that cannot run and data that none used, each with the reason."""


@dataclass(frozen=True)
class _Contender:
    """A method with its row, ready for any board of its suite."""

    method: Method[Any]
    row: Row


def make_plan(request: Request) -> Plan:
    """Check the whole request, read its data, and list its trials."""
    suites, hardware = load_suites(request.suite), Hardware.choose(request)
    data: Data = "real" if request.data else "phantom"
    budget = request.budget or ("paper" if request.data and hardware.gpus else "quick")
    label = "+".join(path.resolve().name for path in request.data) or "phantom"
    out = request.out or Path("runs", f"{label}-{budget}")
    plan = Plan(request, budget, out, hardware, request.workers or hardware.workers(budget))

    chosen = _choose_methods(suites, request.methods, data)
    overrides = [Override.parse(text) for text in request.overrides]
    check_overrides(overrides, chosen)

    sources = Sources(request)
    for suite in suites:
        names = [name for its_suite, name in chosen if its_suite is suite]
        protocol = make_protocol(suite, suite.layers(budget, data), overrides)
        if names and (experiments := sources.experiments(suite, protocol)):
            contenders = {name: _contender(plan, suite, name, overrides, data) for name in names}
            plan.boards.extend(_board(request, suite, each, contenders) for each in experiments)
    # Shortcuts that merely came along do not make a run.
    runnable = {name for planned in plan.boards for name in planned.trials}
    if not runnable - (SHORTCUTS.keys() - set(request.methods)):
        left_out = [
            f"{name} is left out: {row.left_out}"
            for planned in plan.boards
            for name, row in planned.board.rows.items()
        ]
        raise InputError("\n".join(["Nothing can run.", *sources.skipped, *left_out]))
    plan.skipped.extend([*sources.skipped, *sources.unused()])
    return plan


def _choose_methods(
    suites: Sequence[Suite], named: Sequence[str], data: Data
) -> list[tuple[Suite, str]]:
    known = {name for suite in suites for name in suite.methods} | {"all"}
    for name in named:
        if name not in known:
            raise unknown("method", name, known)

    def asked_for(name: str, entry: Entry) -> bool:
        return (name in named or "all" in named) if named else data in entry.default_on

    return [
        (suite, name)
        for suite in suites
        if any(asked_for(*method) for method in suite.methods.items())
        for name, entry in suite.methods.items()
        if entry.shortcut or asked_for(name, entry)
    ]


def _contender(
    plan: Plan, suite: Suite, name: str, overrides: Sequence[Override], data: Data
) -> _Contender:
    changed = overridden(suite, name, overrides)
    layers = suite.layers(plan.budget, data)
    method = make_method(suite, name, layers, changed, plan.hardware.runtime)
    weights = left_out = None
    if data == "phantom" and method.pretraining:
        left_out = "the phantom uses no pretrained weights. Give real data with --data."
    else:
        try:
            path = method.weights_file(download=not plan.request.dry_run)
            weights = file_digest(path) if path else None
        except NotDownloadedError:
            weights = "to be downloaded"
        except WeightsError as error:
            left_out = str(error)
    settings = method.settings.model_dump(mode="json")
    row = Row(
        title=suite.methods[name].title,
        shortcut=suite.methods[name].shortcut,
        settings=settings,
        changed=[key for key in changed if key in settings],
        seed=plan.request.seed,
        pretraining=method.pretraining,
        weights=weights,
        hardware=str(plan.hardware),
        left_out=left_out,
    )
    return _Contender(method, row)


def _board(
    request: Request,
    suite: Suite,
    experiment: Experiment,
    contenders: dict[str, _Contender],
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
    rows = {
        name: each.row.model_copy(update={"trials": _folds_by_id(trials.get(name, []))})
        for name, each in contenders.items()
    }
    board = Board(
        suite=suite.name,
        dataset=cohort.name,
        split=request.split,
        title=suite.title,
        source=suite.source,
        paper=suite.paper,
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
