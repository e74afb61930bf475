"""A verdict on each claim that a paper makes."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from .manifest import Board
from .metrics import METRICS
from .papers import Claim
from .tables import Tables

Verdict = Literal["supported", "contradicted", "inconclusive", "not run"]


def judge_claims(board: Board, tables: Tables) -> Tables:
    """Return one scored board's tables with a row of `claims` for each claim, rival and site."""
    sites = [site for site in tables.results["site"].unique() if site != "all"] or ["all"]
    rows = [
        board.keys
        | {"site": site, "level": _level(board, claim), "claim": claim.text}
        | claim.model_dump(include={"source", "metric", "method", "margin"})
        | {"rival": rival}
        | _judge(board, tables, claim, rival, site)
        for claim in board.paper.claims
        for rival in claim.rivals
        for site in (sites if claim.site == "each" else [claim.site])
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
    }
    if not any(differs.values()):
        return ""
    return (
        f"Not the paper's {', '.join(name for name in differs if differs[name])}: this is "
        "evidence on its claims, not a reproduction of its figures."
    )


def _level(board: Board, claim: Claim) -> str:
    return "slice" if METRICS[claim.metric].of_boxes else board.level


def _judge(board: Board, tables: Tables, claim: Claim, rival: str, site: str) -> dict[str, Any]:
    scored = Tables(results=tables.results, comparisons=tables.comparisons)
    view = scored.where(site=site, level=_level(board, claim))
    if missing := [
        name for name in (claim.method, rival) if name not in set(scored.results["method"])
    ]:
        return {"verdict": "not run", "note": f"needs {' and '.join(missing)}"}
    if view.results.empty:
        return {"verdict": "not run", "note": f"this data has no site {site}"}
    for sign, first, second in ((1, claim.method, rival), (-1, rival, claim.method)):
        pairs = view.where(metric=claim.metric, method=first, rival=second).comparisons
        for pair in pairs.to_dict("records"):
            return _from_comparison(claim, pair, sign)
    return {"verdict": "inconclusive", "note": f"{claim.metric} is undefined here"}


def _from_comparison(claim: Claim, pair: dict[Any, Any], sign: int) -> dict[str, Any]:
    difference = sign * pair["difference"]
    ends = sign * np.array([pair["ci_low"], pair["ci_high"]])
    better = 1 if METRICS[claim.metric].higher_is_better else -1
    low, high = np.sort(better * ends)
    return {
        "verdict": verdict(better * difference, low, high, claim.margin),
        "difference": difference,
        "ci_low": ends.min(),
        "ci_high": ends.max(),
        "p": pair["p"],
        "note": f"test: {pair['test']}",
    }
