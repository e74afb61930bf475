"""Which methods of a board are compared, and in which of Holm's families."""

from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any

import numpy as np

from .estimates import Estimate
from .metrics import METRICS, Metric
from .significance import compare, holm

Estimates = dict[str, dict[str, Estimate]]
"""By method, then by metric."""


def comparisons(
    estimates: Estimates, shortcuts: Collection[str], by_fold: bool
) -> Iterator[dict[str, Any]]:
    """Yield a row for each metric and pair. The first model is the board's reference."""
    models = [method for method in estimates if method not in shortcuts]
    for name, metric in METRICS.items():
        scored = {
            method: by_metric[name]
            for method, by_metric in estimates.items()
            if name in by_metric and not metric.biased and np.isfinite(by_metric[name].pooled).all()
        }
        for family, planned in _families(models, _best_shortcut(metric, scored, models)).items():
            pairs = [pair for pair in planned if scored.keys() >= set(pair)]
            tests = [compare(scored[method], scored[rival], by_fold) for method, rival in pairs]
            adjusted = holm(np.array([test.p for test in tests], float))
            for (method, rival), test, p in zip(pairs, tests, adjusted, strict=True):
                row = {"metric": name, "method": method, "rival": rival, "family": family}
                yield row | test._asdict() | {"p_adjusted": p}


def _families(models: list[str], shortcut: str | None) -> dict[str, list[tuple[str, str]]]:
    """Keep three questions apart: as one family, 21 rows would multiply a p-value by 210."""
    return {
        "reference": [(models[0], rival) for rival in models[1:]],
        "rivals": list(combinations(models[1:], 2)),
        "shortcut": [(model, shortcut) for model in models if shortcut],
    }


def _best_shortcut(metric: Metric, scored: dict[str, Estimate], models: list[str]) -> str | None:
    best = max if metric.higher_is_better else min
    shortcuts = [method for method in scored if method not in models]
    return best(shortcuts, key=lambda method: scored[method].pooled.mean(), default=None)
