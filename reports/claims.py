"""A verdict on each claim that a paper makes."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .manifest import Board
from .metrics import METRICS
from .papers import Claim
from .tables import Tables

Verdict = Literal["supported", "contradicted", "inconclusive"]
PAIR = ("site", "level", "metric", "method", "rival")


class Line(NamedTuple):
    """One comparison that a claim implies."""

    metric: str
    method: str
    rival: str
    site: str
    level: str
    margin: float


class Ruling(NamedTuple):
    """A whole claim, which holds only if each of its lines does."""

    text: str
    source: str
    lines: list[dict[Any, Any]]
    """Its rows of `claims`; one without a p-value has the verdict `no test`."""

    @property
    def tally(self) -> Counter[str]:
        return Counter(line["verdict"] for line in self.lines)

    @property
    def verdict(self) -> str:
        """Inconclusive only if a test says so: what was not put to one tells nothing either way."""
        verdicts = self.tally.keys()
        if "supported" in verdicts and not verdicts & {"contradicted", "inconclusive"}:
            return "supported" if len(verdicts) == 1 else "held so far"
        in_order = ("contradicted", "inconclusive", "no test", "not run")
        return next(verdict for verdict in in_order if verdict in verdicts)


def rulings(claims: pd.DataFrame) -> list[Ruling]:
    """Gather one board's rows of `claims`."""
    found: dict[tuple[str, str], Ruling] = {}
    for line in claims.to_dict("records"):
        if line["verdict"] == "inconclusive" and pd.isna(line["p"]):
            line["verdict"] = "no test"
        key = line["claim"], line["source"]
        found.setdefault(key, Ruling(*key, [])).lines.append(line)
    return list(found.values())


def judge_claims(board: Board, tables: Tables) -> Tables:
    """Return one scored board's tables with a row of `claims` for each line of each claim."""
    sites = [site for site in tables.results["site"].unique() if site != "all"] or ["all"]
    wanted = {metric for claim in board.paper.claims for metric in claim.metrics}
    compared = tables.comparisons[tables.comparisons["metric"].isin(wanted)]
    pairs = {tuple(pair[key] for key in PAIR): pair for pair in compared.to_dict("records")}
    methods, scored_sites = (set(tables.results[key].unique()) for key in ("method", "site"))
    rows = [
        board.keys
        | {"claim": claim.text, "source": claim.source, "grouping": board.split_by}
        | line._asdict()
        | (_not_run(line, methods, scored_sites) or _judge(line, pairs))
        for claim in board.paper.claims
        for line in _lines(claim, sites, board.level)
    ]
    return tables._replace(claims=Tables.concat([Tables(claims=pd.DataFrame(rows))]).claims)


def verdict(lead: float, low: float, high: float, margin: float = 0) -> Verdict:
    """Judge "better by `margin`" from a lead and its 95% interval.

    Each claim was made before the run, so it is judged alone: its verdict does not depend on
    which other methods were run beside it.
    """
    if high < margin:
        return "contradicted"
    return "supported" if low > 0 and lead >= margin else "inconclusive"


def caveat(board: Board, budget: str) -> str:
    """Say how a board differs from its paper's experiment; nothing if it does not."""
    differs = {
        "data": board.origin != "public" or board.dataset not in board.paper.datasets,
        "budget": budget != "paper",
        "split": board.split != "paper",
        "settings": any(row.changed for row in board.rows.values()),
        "protocol": bool(board.changed),
    }
    if not any(differs.values()):
        return ""
    return (
        f"Not the paper's {', '.join(name for name in differs if differs[name])}: this is "
        "evidence on its claims, not a reproduction of its figures."
    )


def _lines(claim: Claim, sites: list[str], level: str) -> Iterator[Line]:
    meant = sites if claim.site == "each" else [claim.site]
    for metric, rival, site in product(claim.metrics, claim.rivals, meant):
        its_level = "slice" if METRICS[metric].of_boxes else level
        yield Line(metric, claim.method, rival, site, its_level, claim.margin)


def _not_run(line: Line, methods: set[str], sites: set[str]) -> dict[str, Any] | None:
    if missing := [name for name in (line.method, line.rival) if name not in methods]:
        return {"verdict": "not run", "note": f"needs {' and '.join(missing)}"}
    if line.site not in sites:
        return {"verdict": "not run", "note": f"this data has no site {line.site}"}
    return None


def _judge(line: Line, pairs: dict[tuple[str, ...], dict[Any, Any]]) -> dict[str, Any]:
    for sign, first, second in ((1, line.method, line.rival), (-1, line.rival, line.method)):
        if pair := pairs.get((line.site, line.level, line.metric, first, second)):
            return _from_comparison(line, pair, sign)
    return {"verdict": "inconclusive", "note": f"{line.metric} is undefined here"}


def _from_comparison(line: Line, pair: dict[Any, Any], sign: int) -> dict[str, Any]:
    difference = sign * pair["difference"]
    ends = sign * np.array([pair["ci_low"], pair["ci_high"]])
    better = 1 if METRICS[line.metric].higher_is_better else -1
    low, high = np.sort(better * ends)
    return {
        "verdict": verdict(better * difference, low, high, line.margin),
        "difference": difference,
        "ci_low": ends.min(),
        "ci_high": ends.max(),
        "p": pair["p"],
        "note": f"test: {pair['test']}",
    }
