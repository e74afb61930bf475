"""95% intervals for a method's score."""

import math

import numpy as np
from scipy import special

from .metrics import Array, Metric

WIDENING = 1.2
"""Resampling test patients misses the chance in the training set. Found by simulation."""


def interval(metric: Metric, pooled: Array, left_out: Array, patients: int) -> tuple[float, float]:
    """Return a jackknife interval over patients, on a scale where it stays within bounds.

    `pooled` is (repeats,), and `left_out` (repeats, groups) is the metric without each group of
    patients. The variance between repeats is added.
    """
    mean, without = pooled.mean(), left_out.mean(0)
    groups, span = len(without), metric.high - metric.low
    if groups < 2 or np.isnan([mean, *without]).any():
        return np.nan, np.nan
    variance = without.var() * (groups - 1)
    if len(pooled) > 1:
        variance += pooled.var(ddof=1) / len(pooled)
    margin = WIDENING * special.stdtrit(groups - 1, 0.975) * variance**0.5
    if math.isinf(span):
        return (mean / np.exp(margin / mean), mean * np.exp(margin / mean)) if mean else (0, np.nan)
    share = (mean - metric.low) / span
    if 1e-9 < share < 1 - 1e-9:
        reach = margin / span / (share * (1 - share))
        low, high = special.expit(special.logit(share) + np.array([-reach, reach]))
    else:
        # No patient disagrees, so there is no spread to go by: Clopper and Pearson's bound.
        unanimous = 0.025 ** (1 / patients)
        low, high = (unanimous, 1) if share > 0.5 else (0, 1 - unanimous)
    return metric.low + span * low, metric.low + span * high
