"""A board's results, ranked and ready to show."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .manifest import Board, Row
from .metrics import METRICS, Metric
from .scoring import slice_metrics, views
from .significance import FEWEST_PATIENTS
from .tables import Tables

PHANTOM_WARNING = "Generated phantom, not real CT: these scores say nothing about patients."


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


class Ranking(NamedTuple):
    """The methods at one site and level, best first by the first of `metrics`."""

    site: str
    level: str
    metrics: list[Metric]
    places: list[Place]
    comparisons: pd.DataFrame

    @property
    def best_shortcut(self) -> Place | None:
        shortcuts = (place for place in self.places if place.row.shortcut)
        return next(shortcuts, None) if self.metrics else None

    @property
    def beaten(self) -> list[str]:
        """The models whose mean on the ranking metric is not above the best shortcut's."""
        if not (shortcut := self.best_shortcut):
            return []
        lead = self.metrics[0].name
        return [
            place.method
            for place in self.places
            if not place.row.shortcut and place.scores[lead].mean <= shortcut.scores[lead].mean
        ]


def standings(board: Board, tables: Tables) -> list[Ranking]:
    tables = tables.where(**board.keys)
    scores = Tables(results=tables.results, comparisons=tables.comparisons)
    return [
        _ranking(board, scores.where(site=site, level=level), site, level)
        for site, level in views(board, tables.predictions)
    ]


def by_patient(board: Board, tables: Tables, metric: str) -> pd.DataFrame:
    """Where patients are too few for a test, give a metric for each, numbered and not named."""
    tables = tables.where(**board.keys)
    patients = tables.predictions["patient"].unique()
    columns = {}
    for method in tables.predictions["method"].unique() if len(patients) < FEWEST_PATIENTS else ():
        own = tables.where(method=method)
        repeats = [
            slice_metrics(
                own.detections, run, 1.0 * np.equal.outer(patients, run["patient"].to_numpy())
            )[metric]
            for _, run in own.predictions.groupby("repeat")
        ]
        columns[method] = np.mean(repeats, axis=0)
    return pd.DataFrame(columns).rename(index=lambda place: place + 1)


def _ranking(board: Board, tables: Tables, site: str, level: str) -> Ranking:
    results = tables.results
    defined = set(results.dropna(subset="mean")["metric"])
    metrics = [metric for name, metric in METRICS.items() if name in defined]
    places = [
        Place(str(method), board.rows[str(method)], _scores(own))
        for method, own in results.groupby("method", sort=False)
    ]
    if metrics:
        places.sort(key=lambda place: -np.nan_to_num(place.scores[metrics[0].name].mean, nan=-1))
    return Ranking(site, level, metrics, places, tables.comparisons)


def _scores(results: pd.DataFrame) -> dict[str, Score]:
    values = results[list(Score._fields)].to_numpy(float)
    found = dict(zip(results["metric"], map(Score._make, values), strict=True))
    return dict.fromkeys(METRICS, Score()) | found
