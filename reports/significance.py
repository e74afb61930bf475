"""Paired tests between two methods."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .estimates import Estimate
from .metrics import Array

FEWEST_PATIENTS = 10
"""With fewer test patients than this there is no p-value."""
FEWEST_SEEDS = 3
"""On one split, fewer cannot tell a better method from a luckier training."""
ROUNDING = 1e-12


class Comparison(NamedTuple):
    """A difference with its 95% interval and two-sided p-value; NaN where there is no test."""

    difference: float
    test: str
    """The test's name, or `none:` and the reason."""
    ci_low: float = np.nan
    ci_high: float = np.nan
    p: float = np.nan
    p_uncorrected: float = np.nan
    """From the plain paired t-test that papers use. It finds differences where there are none."""
    dropped_folds: int = 0
    """The folds, or groups of test patients, on which the metric is undefined."""


def compare(first: Estimate, second: Estimate, by_fold: bool) -> Comparison:
    """Test whether two methods differ, or say why that cannot be told."""
    differences = first.parts - second.parts
    samples = differences.ravel() if by_fold else differences.mean(0)
    defined = ~np.isnan(samples)
    difference = (first.pooled - second.pooled).mean()
    if first.patients < FEWEST_PATIENTS:
        return Comparison(difference, "none: too few patients")
    if defined.sum() < 2:
        found = Comparison(difference, "none: undefined on too many folds")
    else:
        if by_fold:
            found = _over_folds(differences)
        elif len(differences) >= FEWEST_SEEDS:
            found = _over_patients_and_seeds(differences[:, defined])
        else:
            found = Comparison(difference, f"none: fewer than {FEWEST_SEEDS} seeds")
        found = found._replace(p_uncorrected=paired_t(samples[defined]).p)
    return found._replace(dropped_folds=int((~defined).sum()))


def paired_t(differences: Array) -> Comparison:
    """Test differences as if they were independent."""
    count = len(differences)
    return _t_test("paired t", differences.mean(), differences.var(ddof=1) / count, count - 1)


def holm(p_values: Array) -> Array:
    """Adjust a family of p-values; NaNs are no part of it."""
    tested = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (tested - np.arange(len(order))))
    return adjusted.clip(max=1)


def _over_folds(differences: Array) -> Comparison:
    """Test the (repeats, k) differences of a cross-validation.

    Folds share training data, so the variance has Nadeau and Bengio's correction. Repeats add no
    patients, so there are k - 1 degrees of freedom however many repeats there are. Only the folds
    on which the metric is defined count towards k: a small site is not in every fold.
    """
    defined = ~np.isnan(differences)
    folds, samples = max(2, defined.sum(1).max()), differences[defined]
    variance = samples.var(ddof=1) * (1 / len(samples) + 1 / (folds - 1))
    return _t_test("corrected paired t over folds", samples.mean(), variance, folds - 1)


def _over_patients_and_seeds(differences: Array) -> Comparison:
    """Test (seeds, groups) differences on a fixed test set, counting both sources of chance."""
    seeds, groups = differences.shape
    of_patients = differences.mean(0).var(ddof=1) / groups
    of_seeds = differences.mean(1).var(ddof=1) / seeds
    variance = of_patients + of_seeds
    spread = of_patients**2 / (groups - 1) + of_seeds**2 / (seeds - 1)
    # Rounded down: with three seeds the fractional value rejects up to 7% of the time.
    satterthwaite = int(variance**2 / spread + ROUNDING) if spread else groups - 1
    return _t_test("paired t over patients and seeds", differences.mean(), variance, satterthwaite)


def _t_test(test: str, difference: float, variance: float, freedom: float) -> Comparison:
    error = variance**0.5
    if error < ROUNDING:
        if abs(difference) < ROUNDING:
            return Comparison(difference, test, p=1)
        return Comparison(difference, "none: the difference never varies")
    margin = special.stdtrit(freedom, 0.975) * error
    p = 2 * special.stdtr(freedom, -abs(difference) / error)
    return Comparison(difference, test, difference - margin, difference + margin, p)
