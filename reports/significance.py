"""Paired tests between two methods."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .metrics import Array


class Comparison(NamedTuple):
    """A difference with its 95% interval and two-sided p-value; NaN where there is no test."""

    difference: float
    ci_low: float = np.nan
    ci_high: float = np.nan
    p: float = np.nan


def paired_t(differences: Array) -> Comparison:
    """Test independent differences, such as those on disjoint sets of patients."""
    count = len(differences)
    return _t_test(differences.mean(), differences.var(ddof=1) / count, count - 1)


def over_folds(differences: Array) -> Comparison:
    """Test the (repeats, k) differences of a cross-validation; undefined ones are dropped.

    Folds share training data, so the variance has Nadeau and Bengio's correction. Repeats add no
    patients, so there are k - 1 degrees of freedom however many repeats there are.
    """
    folds, defined = differences.shape[1], differences[~np.isnan(differences)]
    if len(defined) < 2:
        return Comparison(np.nan)
    variance = defined.var(ddof=1) * (1 / len(defined) + 1 / (folds - 1))
    return _t_test(defined.mean(), variance, min(folds, len(defined)) - 1)


def over_patient_groups(differences: Array) -> Comparison:
    """Test (seeds, groups) differences on a fixed test set, counting both sources of chance."""
    differences = differences[:, ~np.isnan(differences).any(0)]
    seeds, groups = differences.shape
    if groups < 2:
        return Comparison(np.nan)
    if seeds == 1:
        return paired_t(differences[0])
    of_patients = differences.mean(0).var(ddof=1) / groups
    of_seeds = differences.mean(1).var(ddof=1) / seeds
    variance = of_patients + of_seeds
    spread = of_patients**2 / (groups - 1) + of_seeds**2 / (seeds - 1)
    satterthwaite = variance**2 / spread if spread else groups - 1
    return _t_test(differences.mean(), variance, satterthwaite)


def holm(p_values: Array) -> Array:
    """Adjust a family of p-values; NaNs are no part of it."""
    tested = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * (tested - np.arange(len(order))))
    return adjusted.clip(max=1)


def _t_test(difference: float, variance: float, freedom: float) -> Comparison:
    error = variance**0.5
    if error < 1e-12:
        # Equal everywhere is no evidence of a difference; a constant gap has no t statistic.
        return Comparison(difference, p=1 if abs(difference) < 1e-12 else np.nan)
    margin = special.stdtrit(freedom, 0.975) * error
    p = 2 * special.stdtr(freedom, -abs(difference) / error)
    return Comparison(difference, difference - margin, difference + margin, p)
