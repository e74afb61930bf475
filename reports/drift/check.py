"""Holding runs to a baseline."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from .baseline import Baseline, Gated
from .observed import Observed
from .record import DIGITS

Status = Literal["ok", "not gated", "drift", "missing", "changed", "leak", "not comparable"]

EXIT_STATUS: dict[Status, int] = {
    "ok": 0,
    "not gated": 0,
    "drift": 1,
    "missing": 1,
    "changed": 1,
    "leak": 1,
    "not comparable": 2,
}


class Change(NamedTuple):
    """A metric's move from the baseline."""

    baseline: float
    now: float
    tolerance: float

    @property
    def drifted(self) -> bool:
        return abs(round(self.now, DIGITS) - self.baseline) > self.tolerance + 1e-9


class Finding(NamedTuple):
    """The outcome of one check. It names no file and no patient."""

    board: str
    subject: str
    status: Status
    reason: str = ""
    change: Change | None = None

    @property
    def failed(self) -> bool:
        return EXIT_STATUS[self.status] > 0


def exit_status(findings: Sequence[Finding]) -> int:
    return max(EXIT_STATUS[finding.status] for finding in findings)


def check(baseline: Baseline, observed: Sequence[Observed]) -> list[Finding]:
    """Check each run's boards on their own. Together the runs must hold all of the baseline's."""
    gated = {board.name: board for board in baseline.boards}
    names = [run.conditions.name for run in observed]
    findings: list[Finding] = []
    for name, run in zip(names, observed, strict=True):
        seed = f", seed {run.seed}" if names.count(name) > 1 else ""
        findings += _board(name + seed, gated.get(name), run)
    strangers = [run for name, run in zip(names, observed, strict=True) if name not in gated]
    return findings + [_absent(gated[name], strangers) for name in gated if name not in names]


def _absent(gated: Gated, strangers: Sequence[Observed]) -> Finding:
    alike = [run.conditions.differences(gated) for run in strangers]
    if alike := [differences for differences in alike if "suite" not in differences]:
        return _not_comparable(gated.name, min(alike, key=len))
    return Finding(gated.name, "board", "missing", "no run has it.")


def _not_comparable(name: str, differences: dict[str, str]) -> Finding:
    # Digests follow from the other differences, and say less.
    named = [text for field, text in differences.items() if not field.endswith("digest")]
    cause = "; ".join(named) or "the data has other pixels, labels, sites or patients"
    remedy = "Repeat the baseline's run, or make a new baseline with --update."
    return Finding(name, "conditions", "not comparable", f"{cause}. {remedy}")


def _board(name: str, gated: Gated | None, run: Observed) -> Iterator[Finding]:
    if run.leaking_patients:
        reason = f"{run.leaking_patients} are on both sides of a fold."
        yield Finding(name, "patients", "leak", reason)
    elif run.board.split_by == "slice":
        yield Finding(name, "patients", "not gated", "they are unknown, so the split is by slice.")
    elif run.conditions.split == "patient":
        yield Finding(name, "patients", "ok", "none is on both sides of a fold.")
    methods = gated.methods if gated else {}
    for method, reason in run.unfinished.items():
        if method in methods or not run.board.rows[method].left_out:
            yield Finding(name, method, "missing", reason)
    if not gated:
        yield Finding(name, "board", "not gated", "not in the baseline.")
        return
    differences = run.conditions.differences(gated)
    if differences.keys() - {"folds", "folds_digest"}:
        yield _not_comparable(name, differences)
        return
    if differences:
        reason = differences.get("folds", "the same slices are dealt differently")
        yield Finding(name, "folds", "changed", f"{reason}.")
    else:
        yield Finding(name, "folds", "ok", "the same as the baseline's.")
    yield from _scores(name, gated, run)


def _scores(name: str, gated: Gated, run: Observed) -> Iterator[Finding]:
    for method in gated.methods | run.scores:
        if method in run.unfinished:
            continue
        if method not in gated.methods:
            yield Finding(name, method, "not gated", "not in the baseline.")
        elif method not in run.scores:
            yield Finding(name, method, "missing", "not in the run.")
        else:
            for metric, expected in gated.methods[method].items():
                subject, now = f"{method}.{metric}", run.scores[method].get(metric)
                if now is None:
                    yield Finding(name, subject, "missing", "undefined or absent in the run.")
                else:
                    change = Change(expected.mean, now, expected.allowed(gated.seeds))
                    yield Finding(name, subject, "drift" if change.drifted else "ok", "", change)
