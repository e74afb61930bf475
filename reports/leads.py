"""Whether a board's lead is real, in a few words."""

from typing import Literal, NamedTuple

from .standings import Ranking, Side
from .text import number

Kind = Literal["real", "tie", "no test", "disputed", "beaten", "alone"]


class Lead(NamedTuple):
    """What may be said of the leader. Only a p-value makes a lead real, or a tie."""

    kind: Kind
    words: str
    detail: str = ""


def over_models(ranking: Ranking) -> Lead | None:
    if not ranking.leader:
        return None
    leader, *rivals = ranking.models
    if not rivals:
        return Lead("alone", "No rival")
    pairs = [ranking.pairs[leader.method, rival.method] for rival in rivals]
    sides = [pair.side for pair in pairs]

    def named(side: Side) -> str:
        if sides.count(side) == 1:
            return rivals[sides.index(side)].method
        share = "all" if sides.count(side) == len(rivals) else f"{sides.count(side)} of"
        return "both rivals" if len(rivals) == 2 else f"{share} {len(rivals)} rivals"

    # The ranking pools a repeat's folds and the test does not, so the two can disagree.
    if "behind" in sides:
        return Lead("disputed", "Disputed", f"the paired test favours {named('behind')}")
    if "tie" in sides:
        return Lead("tie", "Statistical tie", f"with {named('tie')}")
    if "no test" in sides:
        reason = pairs[sides.index("no test")].test.removeprefix("none: ")
        return Lead("no test", "Not tested", reason)
    return Lead("real", "Real lead", f"over {named('ahead')}")


def over_shortcuts(ranking: Ranking) -> Lead | None:
    leader, shortcut = ranking.leader, ranking.best_shortcut
    if not leader or not shortcut:
        return None
    detail = f"{shortcut.row.title}: {number(ranking.score(shortcut).mean)}"
    side = ranking.pairs[leader.method, shortcut.method].side
    if leader.method in ranking.beaten or side == "behind":
        return Lead("beaten", "Does not beat it", detail)
    if side == "ahead":
        return Lead("real", "Beats it", detail)
    return Lead(side, "Statistical tie" if side == "tie" else "Higher, not tested", detail)
