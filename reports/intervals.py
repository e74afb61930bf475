"""95% intervals for a method's score."""

import math

import numpy as np
from scipy import special

from .estimates import Estimate
from .metrics import Metric

WIDENING = 1.2
"""For the jackknife's shortfall on few patients and few seeds. Found by simulation."""
WIDENING_OVER_FOLDS = 1.5
"""In a cross-validation each patient also trains the models, which a jackknife of saved scores
cannot see. For a method that learns little, that about doubles the variance."""


def interval(metric: Metric, estimate: Estimate, by_fold: bool) -> tuple[float, float]:
    """Return a jackknife interval over patients, on a scale where it stays within bounds.

    The variance between repeats is added.
    """
    pooled = estimate.pooled
    mean, without = pooled.mean(), estimate.left_out.mean(0)
    groups, span = len(without), metric.high - metric.low
    if metric.biased or groups < 2 or np.isnan([mean, *without]).any():
        return np.nan, np.nan
    variance = without.var() * (groups - 1)
    if len(pooled) > 1:
        variance += pooled.var(ddof=1) / len(pooled)
    widening = WIDENING_OVER_FOLDS if by_fold else WIDENING
    margin = widening * special.stdtrit(groups - 1, 0.975) * variance**0.5
    if math.isinf(span):
        return (mean / np.exp(margin / mean), mean * np.exp(margin / mean)) if mean else (0, np.nan)
    share = (mean - metric.low) / span
    if 1e-9 < share < 1 - 1e-9:
        reach = margin / span / (share * (1 - share))
        low, high = special.expit(special.logit(share) + np.array([-reach, reach]))
    else:
        # No patient disagrees, so there is no spread to go by: Clopper and Pearson's bound.
        unanimous = 0.025 ** (1 / estimate.smallest_class)
        low, high = (unanimous, 1) if share > 0.5 else (0, 1 - unanimous)
    return metric.low + span * low, metric.low + span * high
