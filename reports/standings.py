"""A board's results, ranked and ready to show."""

from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from .manifest import Board, Row
from .metrics import METRICS, Metric
from .tables import Tables

PHANTOM_WARNING = "Generated phantom, not real CT: these scores say nothing about patients."
ALPHA = 0.05

Side = Literal["ahead", "behind", "tie", "no test"]


class Score(NamedTuple):
    """A cell of a ranking."""

    mean: float = np.nan
    sd: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan

    def __str__(self) -> str:
        return "-" if np.isnan(self.mean) else f"{self.mean:.3f}"


class Place(NamedTuple):
    """A method's line in a ranking."""

    method: str
    row: Row
    scores: dict[str, Score]


class Pair(NamedTuple):
    """The paired test of one method against another, on a metric where more is better."""

    difference: float
    ci_low: float
    ci_high: float
    p: float
    p_adjusted: float
    p_uncorrected: float
    test: str

    @property
    def side(self) -> Side:
        """Where the first stands. Without a p-value that is unknown, and so is no tie."""
        if np.isnan(self.p_adjusted):
            return "no test"
        if self.p_adjusted >= ALPHA:
            return "tie"
        return "ahead" if self.difference > 0 else "behind"

    def swapped(self) -> "Pair":
        return self._replace(
            difference=-self.difference, ci_low=-self.ci_high, ci_high=-self.ci_low
        )


class Ranking(NamedTuple):
    """The methods at one site and level, best first by the first of `metrics`."""

    site: str
    level: str
    metrics: list[Metric]
    places: list[Place]
    pairs: dict[tuple[str, str], Pair]
    """On the ranking metric, by method and rival, both ways round."""

    @property
    def metric(self) -> Metric:
        return self.metrics[0]

    @property
    def main_metrics(self) -> list[Metric]:
        """Those that the ranking metric is shown with. Papers report accuracy."""
        return [each for each in self.metrics[1:] if each.headline or each.name == "accuracy"]

    def score(self, place: Place) -> Score:
        return place.scores[self.metric.name]

    @property
    def ranked(self) -> list[Place]:
        """The methods for which the ranking metric is defined."""
        return [place for place in self.places if not np.isnan(self.score(place).mean)]

    @property
    def models(self) -> list[Place]:
        return [place for place in self.ranked if not place.row.shortcut]

    @property
    def leader(self) -> Place | None:
        """The best model. A shortcut is a bar to clear, not a contender."""
        return next(iter(self.models), None)

    @property
    def best_shortcut(self) -> Place | None:
        return next((place for place in self.ranked if place.row.shortcut), None)

    @property
    def beaten(self) -> list[str]:
        """The models whose mean on the ranking metric is not above the best shortcut's."""
        if not (shortcut := self.best_shortcut):
            return []
        bar = self.score(shortcut).mean
        return [place.method for place in self.models if self.score(place).mean <= bar]

    @property
    def against_leader(self) -> dict[str, str]:
        """Say where each method that was compared with the leader stands."""
        if not (leader := self.leader):
            return {}
        pairs = self.pairs.items()
        sides = {method: pair.side for (method, rival), pair in pairs if rival == leader.method}
        return {leader.method: "leader", **sides}


def standings(board: Board, tables: Tables) -> list[Ranking]:
    """Rank a board at each site and level; first over all sites, at the level of its labels."""
    own = Tables(results=tables.results, comparisons=tables.comparisons).where(**board.keys)
    return [
        _ranking(board, str(site), str(level), results, own.comparisons)
        for (site, level), results in own.results.groupby(["site", "level"], sort=False)
    ]


def _ranking(
    board: Board, site: str, level: str, results: pd.DataFrame, comparisons: pd.DataFrame
) -> Ranking:
    scores: dict[str, dict[str, Score]] = defaultdict(lambda: dict.fromkeys(METRICS, Score()))
    for method, name, *values in results[["method", "metric", *Score._fields]].to_numpy():
        scores[method][name] = Score(*values)
    defined = set(results["metric"][results["mean"].notna()])
    metrics = [metric for name, metric in METRICS.items() if name in defined]
    # At a site without lesions the first would be false boxes, of which fewer are better.
    metrics.insert(0, metrics.pop([metric.higher_is_better for metric in metrics].index(True)))
    places = [Place(method, board.rows[method], own) for method, own in scores.items()]
    places.sort(key=lambda place: -np.nan_to_num(place.scores[metrics[0].name].mean, nan=-1))

    view = Tables(comparisons=comparisons).where(metric=metrics[0].name, site=site, level=level)
    pairs = {}
    for method, rival, *values in view.comparisons[["method", "rival", *Pair._fields]].to_numpy():
        pairs[method, rival] = Pair(*values)
        pairs[rival, method] = Pair(*values).swapped()
    return Ranking(site, level, metrics, places, pairs)
