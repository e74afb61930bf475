"""Carrying out a plan."""

import errno
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from importlib import metadata

from ..reports.manifest import Manifest
from .backlog import Ended, log
from .errors import InputError
from .fingerprint import library_versions
from .live_page import LivePage
from .plan import Plan
from .record import Record
from .reporting import Outcome, publish
from .run_folder import RunFolder
from .shards import Shard
from .storage import Storage
from .trial import Trial
from .wandb_logging import log_to_wandb
from .workers import run_trials

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

OnFinish = Callable[[Trial, Record | BaseException], None]
Watch = Callable[[Plan, Sequence[Trial]], AbstractContextManager[OnFinish]]
"""Told of the pending trials, and then of each as it ends."""


def pending_trials(plan: Plan) -> list[Trial]:
    """Return the trials that the run folder lacks, longest first so that workers end together."""
    folder = RunFolder(plan.out)
    _stored_manifest(plan, folder)

    def finished(trial: Trial) -> bool:
        weights_missing = plan.request.keep_weights and not folder.weights_folder(trial.id).exists()
        return not weights_missing and folder.record(trial.id) is not None

    trials = {t.id: t for board in plan.boards for each in board.trials.values() for t in each}
    in_order = sorted(trials.values(), key=lambda trial: -trial.expected_seconds)
    return [trial for trial in Shard.parse(plan.request.shard).of(in_order) if not finished(trial)]


def execute(plan: Plan, watch: Watch = lambda *_: nullcontext(lambda *_: None)) -> Outcome:
    """Run the pending trials and report. A failed trial is listed and does not stop the rest."""
    folder = RunFolder(plan.out)
    folder.manifest()  # A folder that is not a run's is refused before it gets a lock file.
    try:
        with folder.locked(), watch(plan, trials := pending_trials(plan)) as on_finish:
            outcome = _execute(plan, folder, trials, on_finish)
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise InputError(
            f"The disk of {plan.out}, or of the cache, is full. Finished trials are kept: "
            "make room, and repeat the command to go on."
        ) from error
    if plan.request.wandb and (failure := log_to_wandb(outcome)):
        log.warning(failure)
    return outcome


def _execute(plan: Plan, folder: RunFolder, trials: list[Trial], on_finish: OnFinish) -> Outcome:
    failures = {}
    manifest = _stored_manifest(plan, folder).updated([each.board for each in plan.boards])
    for planned in plan.boards:
        folder.write_layout(planned.board.layout, planned.layout)
    page = LivePage(folder, manifest, [trial.id for trial in trials])
    storage = Storage(folder, plan.request.keep_weights, plan.request.checkpoint_seconds)
    rows = [row for board in manifest.boards for row in board.rows.values()]
    storage.forget_progress(but={trial_id for row in rows for trial_id in row.trials})
    with closing(_started(plan, trials, storage)) as ended:
        for trial, result in ended:
            if isinstance(result, Record):
                folder.write_record(trial.id, result)
                storage.progress(trial).remove()
                page.finished(trial.id)
            elif isinstance(result, OSError) and result.errno in DISK_FULL:
                raise result
            else:
                failures[trial.id] = result
            on_finish(trial, result)
    outcome = publish(folder, manifest)
    return replace(outcome, trained=len(trials) - len(failures), failures=failures)


def _started(plan: Plan, trials: Sequence[Trial], storage: Storage) -> Ended:
    if plan.request.ray and trials:
        from .cluster.dispatch import run_on_cluster

        return run_on_cluster(trials, plan.hardware, plan.workers, storage, plan.request.ray)
    return run_trials(trials, plan.hardware, plan.workers, storage)


def _stored_manifest(plan: Plan, folder: RunFolder) -> Manifest:
    stored = folder.manifest() or Manifest(budget=plan.budget)
    if stored.budget != plan.budget:
        raise InputError(
            f"{folder.path}: holds a {stored.budget} run, and one folder holds one budget. "
            f"Use another --out for {plan.budget}."
        )
    versions = {"covbench": metadata.version("covbench"), **library_versions()}
    return stored.model_copy(update={"versions": versions})
