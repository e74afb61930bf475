"""A verdict on each claim that a paper makes."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from .manifest import Board
from .metrics import METRICS
from .papers import Claim
from .tables import Tables

Verdict = Literal["supported", "contradicted", "inconclusive", "not run"]


class Line(NamedTuple):
    """One comparison that a claim implies."""

    metric: str
    method: str
    rival: str
    site: str
    level: str
    margin: float


def judge_claims(board: Board, tables: Tables) -> Tables:
    """Return one scored board's tables with a row of `claims` for each line of each claim."""
    sites = [site for site in tables.results["site"].unique() if site != "all"] or ["all"]
    rows = [
        board.keys
        | {"claim": claim.text, "source": claim.source, "grouping": board.split_by}
        | line._asdict()
        | _judge(tables, line)
        for claim in board.paper.claims
        for line in _lines(claim, sites, board.level)
    ]
    return Tables.concat([tables, Tables(claims=pd.DataFrame(rows))])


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


def _judge(tables: Tables, line: Line) -> dict[str, Any]:
    scored = set(tables.results["method"])
    if missing := [name for name in (line.method, line.rival) if name not in scored]:
        return {"verdict": "not run", "note": f"needs {' and '.join(missing)}"}
    if line.site not in set(tables.results["site"]):
        return {"verdict": "not run", "note": f"this data has no site {line.site}"}
    compared = Tables(comparisons=tables.comparisons)
    view = compared.where(site=line.site, level=line.level, metric=line.metric)
    for sign, first, second in ((1, line.method, line.rival), (-1, line.rival, line.method)):
        for pair in view.where(method=first, rival=second).comparisons.to_dict("records"):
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
