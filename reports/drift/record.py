"""From runs to a baseline."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from .baseline import FORMAT, Baseline, Expected, Gated, Tolerance, chosen
from .observed import Observed

DIGITS = 4


class UnfitRunError(Exception):
    """Runs that cannot make a baseline. The message gives the cause and the remedy."""


def record(
    observed: Sequence[Observed], earlier: Baseline | None, tolerances: Sequence[Tolerance]
) -> Baseline:
    """Summarise each board's seeds. From `earlier`, keep other suites and the user's choices."""
    by_name = defaultdict(list)
    for each in observed:
        by_name[each.conditions.name].append(each)
    suites = {each.conditions.suite for each in observed}
    before = {board.name: board for board in earlier.boards} if earlier else {}
    boards = [board for board in before.values() if board.suite not in suites]
    for name, runs in by_name.items():
        if fault := _fault(runs):
            raise UnfitRunError(f"{name} cannot become a baseline: {fault}")
        boards.append(_board(runs, [*_choices(before.get(name), tolerances), *tolerances]))
    return Baseline(format=FORMAT, boards=sorted(boards, key=lambda board: board.name))


def _fault(runs: Sequence[Observed]) -> str | None:
    for run in runs:
        for method, reason in run.unfinished.items():
            return (
                f"{method} is {reason.removesuffix('.')}. Finish the run, or make a new one "
                "with --methods naming the others."
            )
        if run.leaking_patients:
            return f"{run.leaking_patients} patients are on both sides of a fold. Mend the split."
        if differences := run.conditions.differences(runs[0].conditions):
            return f"in a later run {'; '.join(differences.values())}. Vary only --seed."
        if odd := run.scores.keys() ^ runs[0].scores.keys():
            return f"{', '.join(sorted(odd))} is not in every run. Vary only --seed."
    for seed, count in Counter(run.seed for run in runs).items():
        if count > 1:
            return f"{count} runs have seed {seed}, which hides the spread. Give each its own."
    return None


def _choices(board: Gated | None, newer: Sequence[Tolerance]) -> list[Tolerance]:
    """Return a board's metrics and tolerances, but for those that are being set anew."""
    return [
        Tolerance(method, metric, expected.tolerance)
        for method, by_metric in (board.methods if board else {}).items()
        for metric, expected in by_metric.items()
        if metric not in chosen(newer, method)
    ]


def _board(runs: Sequence[Observed], tolerances: Sequence[Tolerance]) -> Gated:
    methods: dict[str, dict[str, Expected]] = defaultdict(dict)
    for method in runs[0].scores:
        set_by_user = chosen(tolerances, method)
        # Few, as each is a chance of a false alarm: one for ranking, one that sees shifted scores.
        # A detector's AUC swings too far from seed to seed to be of use.
        ranking = "ap50" if "ap50" in runs[0].scores[method] else "auc"
        for metric in dict.fromkeys([ranking, "brier", *set_by_user]):
            if all(metric in run.scores[method] for run in runs):
                values = [run.scores[method][metric] for run in runs]
                methods[method][metric] = Expected(
                    mean=round(statistics.mean(values), DIGITS),
                    sd=round(statistics.stdev(values), DIGITS) if len(runs) > 1 else None,
                    tolerance=set_by_user.get(metric, "auto"),
                )
    return Gated(**runs[0].conditions.model_dump(), seeds=len(runs), methods=methods)
