"""Fitting one method on all of a cohort."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ...datamodules.audit.screening import screen
from ...datamodules.cohort import Cohort
from ...datamodules.folds import Fold
from ...datamodules.protocols import annotated_slices
from ...datamodules.readers.layouts import read
from ...reports.standings import PHANTOM_WARNING
from ..card import Card
from ..contenders import Entrants
from ..data_options import options_of
from ..destinations import adding_to, refuse_inside, refuse_unless_empty
from ..errors import InputError, unknown
from ..methods.base import Method
from ..methods.own_estimator import OwnEstimator
from ..options import Location, Locations, TrainingOptions, as_path, make_request, refuse_unknown
from ..request import Request
from ..sources import Sources
from ..specs import by_name, is_spec
from ..suite import Suite, load_suites
from .folder import read_card
from .in_process import every_core, working


def train(
    method: object,
    data: Locations = (),
    *,
    out: Location,
    suite: Location | None = None,
    adapt_to: Location | None = None,
    say: Callable[[str], object] = print,
    **options: Unpack[TrainingOptions],
) -> Card:
    """Do as `covbench train`. The method is a suite's, or anything that `run` takes as a model."""
    refuse_unknown(options, TrainingOptions)
    folder, request = as_path(out), make_request(data=data, **options)
    refuse_unless_empty(folder)
    for path in filter(Path.is_dir, request.data):
        refuse_inside(folder, path)
    request, home = _asking_for(method, request, suite)
    # A model trained in bf16 scores otherwise in fp32, which is all that some machines have.
    precision = "fp32" if request.precision == "auto" else request.precision
    hardware = every_core(replace(request, precision=precision))
    budget = hardware.budget(request)
    entrants, name = Entrants(request, [home], budget, hardware), request.methods[0]
    cohort = _joined(Sources(request).cohorts)
    fitting, row = entrants.ready(home)[name]
    if row.left_out:
        raise InputError(f"{name} cannot be trained: {row.left_out} {row.remedy}")
    if isinstance(fitting, OwnEstimator):
        fitting.check_saving()
    cohort, fold = _whole(cohort, home, fitting, request, adapt_to)
    lines = [*[PHANTOM_WARNING] * (cohort.origin == "phantom"), *entrants.notes, *cohort.notes]
    about = f"{name} as {home.name} does at budget {budget}, on {len(fold.train):,} slices"
    minutes = fitting.seconds(cohort, fold) / 60
    say("\n".join([*lines, f"Training {about}, {hardware}: roughly {max(1, minutes):.0f} min."]))
    with adding_to(folder) as scratch, working(hardware.runtime.threads):
        fitting.fit(cohort, fold, request.seed)
        fitting.keep(scratch, cohort, fold)
    return read_card(folder)


def _asking_for(method: object, request: Request, named: Location | None) -> tuple[Request, Suite]:
    """Return a request for this method alone, and the suite whose recipe it gets."""
    suites = load_suites(str(named or "all"))
    if isinstance(method, str):
        for suite in (suite for suite in suites if method in suite.methods):
            return replace(request, methods=[method]), suite
        if not is_spec(method):
            raise unknown("method", method, {name for suite in suites for name in suite.methods})
    (name,) = by_name([method])
    (home,) = suites if len(suites) == 1 else load_suites("head-to-head")
    return replace(request, methods=[name], models=[method]), home


def _joined(cohorts: list[Cohort]) -> Cohort:
    if len(cohorts) == 1:
        return cohorts[0]
    origins = {each.origin for each in cohorts}
    origin = min(origins, key=("phantom", "user", "public").index)
    return replace(Cohort.join(cohorts), origin=origin)


def _whole(
    cohort: Cohort, suite: Suite, method: Method[Any], request: Request, adapt_to: Location | None
) -> tuple[Cohort, Fold]:
    """Return the slices that the method can learn from, all in the role of training."""
    screened = screen(cohort, "patient")
    cohort = annotated_slices(screened) if suite.detects else screened
    if count := len(screened.left_out):
        cohort = cohort.noting(f"{count} slices are left out: their picture has both labels.")
    if 1 not in cohort.labels or not (suite.detects or 0 in cohort.labels):
        needs = "lesion masks or boxes" if suite.detects else "slices of both classes"
        raise InputError(f"{request.methods[0]} needs {needs}. Name data that has them.")
    rows = np.arange(len(cohort))
    if adapt_to and not method.adapts:
        raise InputError(f"{request.methods[0]} does not adapt to a site. Leave out --adapt-to.")
    if not method.adapts:
        return cohort, Fold(train=rows)
    if not adapt_to:
        note = "No --adapt-to was given, so the training slices were their own target."
        return cohort.noting(note), Fold(train=rows, unlabelled=rows)
    options = options_of(request, None)
    targets = [
        replace(each.cohort, name=f"target-{n}")
        for n, each in enumerate(read(as_path(adapt_to), options))
    ]
    if getattr(method.settings, "shots", 0) and any(
        t.slices["boxes"].isna().all() for t in targets
    ):
        raise InputError(f"{adapt_to}: has no masks or boxes, and few-shot adaptation needs some.")
    both = replace(cohort, slices=Cohort.join([cohort, *targets]).slices)
    both = both.noting(f"Adapted to {len(both) - len(cohort):,} slices of another cohort.")
    return both, Fold(train=rows, unlabelled=np.arange(len(cohort), len(both)))
