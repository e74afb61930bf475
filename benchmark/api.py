"""The commands that work on suites, runs and data, as functions that return tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from ..datamodules.readers.options import Options
from . import reporting
from .data_options import options_of
from .options import (
    Location,
    Locations,
    ReadingOptions,
    RunOptions,
    as_path,
    as_paths,
    make_request,
    refuse_unknown,
)
from .reporting import Outcome
from .suite import load_suites

if TYPE_CHECKING:
    from ..reports.drift.baseline import Baseline


def run(
    suite: Location = "all",
    data: Locations = (),
    *,
    out: Location | None = None,
    models: Sequence[object] | Mapping[str, object] = (),
    quiet: bool = False,
    **options: Unpack[RunOptions],
) -> Outcome:
    """Do as `covbench run`. A model is a `--model` spec, or a class, function or estimator."""
    from . import terminal
    from .plan import make_plan
    from .runner import execute

    refuse_unknown(options, RunOptions)
    plan = make_plan(make_request(suite=str(suite), data=data, out=out, models=models, **options))
    return execute(plan) if quiet else execute(plan, terminal.tracking)


def report(path: Location, *more: Location, out: Location | None = None) -> Outcome:
    """Do as `covbench report`: rebuild a run folder's reports, or merge run folders into `out`."""
    return reporting.report(as_path(path), *as_paths(more), out=as_path(out) if out else None)


def list_methods(suite: Location = "all") -> pd.DataFrame:
    """Do as `covbench list`: a row for each method of each suite."""
    return pd.DataFrame(
        {"suite": each.name, "method": name} | entry.model_dump()
        for each in load_suites(str(suite))
        for name, entry in each.methods.items()
    )


def inspect_data(path: Location, **options: Unpack[ReadingOptions]) -> pd.DataFrame:
    """Return a row for each slice that a run would use. `attrs["notes"]` says what it would not."""
    from ..datamodules.readers.layouts import read

    cohorts = [reading.cohort for reading in read(as_path(path), _reading(options))]
    slices = pd.concat([each.slices.assign(dataset=each.name) for each in cohorts])
    slices = slices.drop(columns=["digest", "known_as"]).reset_index(drop=True)
    slices.attrs["notes"] = [note for each in cohorts for note in each.notes]
    return slices


def audit(path: Location, **options: Unpack[ReadingOptions]) -> pd.DataFrame:
    """Do as `covbench audit`: a row for each file of each finding."""
    from ..datamodules.audit import auditing, findings
    from ..datamodules.readers.layouts import read_cohorts

    rows = [
        (cohort.name, finding.kind, finding.sentence, files.title, *file.model_dump().values())
        for cohort in read_cohorts(as_path(path), _reading(options))
        for finding in auditing.audit(cohort)
        for files in finding.sets
        for file in files.files
    ]
    columns = ["dataset", "kind", "sentence", "set", *findings.File.model_fields]
    return pd.DataFrame(rows, columns=columns)


def check(runs: Locations, baseline: Location, tolerances: Sequence[str] = ()) -> pd.DataFrame:
    """Do as `covbench check`: a row for each check, with `failed` true where the gate fails."""
    from .gate import check_runs

    return pd.DataFrame(
        {"board": each.board, "subject": each.subject, "status": each.status, "reason": each.reason}
        | {"failed": each.failed}
        | (each.change._asdict() if each.change else {})
        for each in check_runs(as_paths(runs), as_path(baseline), tolerances)
    )


def update_baseline(
    runs: Locations, baseline: Location, tolerances: Sequence[str] = ()
) -> "Baseline":
    """Do as `covbench check --update`."""
    from . import gate

    return gate.update_baseline(as_paths(runs), as_path(baseline), tolerances)


def _reading(options: ReadingOptions) -> Options:
    refuse_unknown(options, ReadingOptions)
    asked = make_request(**options)
    return options_of(asked, asked.labels)
