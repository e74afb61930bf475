"""Carrying out a plan."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from ..reports.manifest import Manifest
from .errors import InputError
from .fingerprint import library_versions
from .plan import Plan
from .record import Record
from .reporting import Outcome, publish
from .run_folder import RunFolder
from .trial import Trial
from .workers import run_trials


def pending_trials(plan: Plan) -> list[Trial]:
    """Return the trials that the run folder lacks, longest first so that workers end together."""
    folder = RunFolder(plan.out)
    _stored_manifest(plan, folder)

    def finished(trial: Trial) -> bool:
        weights_missing = plan.request.keep_weights and not folder.weights_folder(trial.id).exists()
        return not weights_missing and folder.record(trial.id) is not None

    trials = {t.id: t for board in plan.boards for each in board.trials.values() for t in each}
    pending = [trial for trial in trials.values() if not finished(trial)]
    return sorted(pending, key=lambda trial: -trial.expected_seconds)


def execute(
    plan: Plan, on_finish: Callable[[Trial, Record | BaseException], None] = lambda *_: None
) -> Outcome:
    """Run the pending trials and report. A failed trial is listed and does not stop the rest."""
    folder = RunFolder(plan.out)

    def weights_folder(trial: Trial) -> Path | None:
        return folder.weights_folder(trial.id) if plan.request.keep_weights else None

    with folder.locked():
        trials, failures = pending_trials(plan), {}
        manifest = _stored_manifest(plan, folder).updated([each.board for each in plan.boards])
        for planned in plan.boards:
            folder.write_layout(planned.board.layout, planned.layout)
        # First, so that no table outlives the `run.json` that it was made from.
        folder.remove_reports()
        folder.write_manifest(manifest)
        with closing(run_trials(trials, plan.hardware, plan.workers, weights_folder)) as ended:
            for trial, result in ended:
                if isinstance(result, Record):
                    folder.write_record(trial.id, result)
                else:
                    failures[trial.id] = result
                on_finish(trial, result)
        outcome = publish(folder, manifest)
    return replace(outcome, trained=len(trials) - len(failures), failures=failures)


def _stored_manifest(plan: Plan, folder: RunFolder) -> Manifest:
    stored = folder.manifest() or Manifest(budget=plan.budget)
    if stored.budget != plan.budget:
        raise InputError(
            f"{folder.path}: holds a {stored.budget} run, and one folder holds one budget. "
            f"Use another --out for {plan.budget}."
        )
    versions = {"covbench": metadata.version("covbench"), **library_versions()}
    return stored.model_copy(update={"versions": versions})
