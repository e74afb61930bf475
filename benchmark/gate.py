"""The drift gate on files. It reads a run's tables and not its trials, and so needs no torch."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from ..datamodules.cache import replacing
from ..reports import manifest
from ..reports.drift.baseline import FORMAT, Baseline, Tolerance
from ..reports.drift.check import Finding, check
from ..reports.drift.observed import Observed, observe
from ..reports.drift.record import UnfitRunError, record
from ..reports.metrics import METRICS
from .errors import InputError, invalid, unknown
from .stored import read_stored


def check_runs(
    runs: Sequence[Path], baseline: Path, tolerances: Sequence[str] = ()
) -> list[Finding]:
    """Hold run folders to a baseline file. Tolerances are written `[method.]metric=value`."""
    if not baseline.exists():
        raise InputError(f"{baseline}: there is no such baseline. Write it with --update.")
    chosen, stored = [_tolerance(text) for text in tolerances], _baseline(baseline)
    _refuse_unused(chosen, stored)
    try:
        return check(stored.with_tolerances(chosen), _observed(runs))
    except ValidationError as error:
        raise invalid("--tolerance", error) from error


def update_baseline(
    runs: Sequence[Path], baseline: Path, tolerances: Sequence[str] = ()
) -> Baseline:
    """Write a baseline file from one complete run, or from runs that differ in their seed."""
    chosen = [_tolerance(text) for text in tolerances]
    earlier = _baseline(baseline) if baseline.exists() and baseline.stat().st_size else None
    try:
        recorded = record(_observed(runs), earlier, chosen)
    except UnfitRunError as error:
        raise InputError(str(error)) from error
    except ValidationError as error:
        raise invalid("--tolerance", error) from error
    _refuse_unused(chosen, recorded)
    # A line for each metric, so that a diff reads as a table. JSON strings hold no line break.
    text = re.sub(r"\n {12}|\n {10}(?=\})", " ", recorded.model_dump_json(indent=2))
    baseline.parent.mkdir(parents=True, exist_ok=True)
    with replacing(baseline.resolve()) as scratch:
        scratch.write_bytes(f"{text}\n".encode())
    return recorded


def _baseline(path: Path) -> Baseline:
    return read_stored(path, Baseline, FORMAT, "Correct it, or name another --baseline.")


def _observed(runs: Sequence[Path]) -> list[Observed]:
    observed: list[Observed] = []
    for run in runs:
        if not (run / "run.json").exists():
            raise InputError(f"{run}: has no run.json. Name a folder that `covbench run` wrote.")
        stored = read_stored(run / "run.json", manifest.Manifest, manifest.FORMAT, "Restore it.")
        if not stored.boards or not (run / "results.csv").exists():
            raise InputError(f"{run}: has no results, as the run did not finish. Repeat it.")
        try:
            observed += observe(stored, run)
        except (ValueError, FileNotFoundError) as error:
            raise InputError(
                f"{run}: folds.csv or results.csv is not as covbench wrote it ({error}). "
                "Rebuild them with `covbench report`."
            ) from error
    return observed


def _tolerance(text: str) -> Tolerance:
    name, _, value = (part.strip() for part in text.partition("="))
    method, _, metric = name.rpartition(".")
    try:
        tolerance = Tolerance(method, metric, "auto" if value == "auto" else float(value))
    except ValueError as error:
        raise InputError(
            f'--tolerance "{text}" cannot be read. Write it as auc=0.05 or METHOD.auc=0.05.'
        ) from error
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    return tolerance


def _refuse_unused(tolerances: Sequence[Tolerance], baseline: Baseline) -> None:
    gated = {
        (name, metric)
        for board in baseline.boards
        for method, by_metric in board.methods.items()
        for metric in by_metric
        for name in ("", method)
    }
    for method, metric, _ in tolerances:
        if method not in (methods := {name for name, _ in gated}):
            raise unknown("method", method, methods - {""})
        if (method, metric) not in gated:
            raise InputError(
                f"--tolerance names {metric}, which the baseline does not hold. "
                "With --update it is added, if every run defines it."
            )
