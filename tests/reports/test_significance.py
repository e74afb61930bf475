import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from covbench.reports.estimates import Estimate
from covbench.reports.significance import compare, holm

simulate = runpy.run_path(Path(__file__).parents[1] / "calibration/simulate.py")["simulate"]


def compared(first, second, by_fold):
    def estimate(parts):
        parts = np.atleast_2d(np.array(parts, float))
        return Estimate(np.nanmean(parts, 1), parts, parts, patients=100, smallest_class=50)

    return compare(estimate(first), estimate(second), by_fold)


@pytest.mark.parametrize(
    ("rival", "p"),
    [
        ([90.0, 77.0, 91.25, 82.0, 90.25], 0.00468),
        ([89.5, 76.0, 90.25, 81.75, 89.75], 0.00380),
        ([92.0, 80.75, 90.75, 87.25, 90.25], 0.00139),
    ],
)
def test_uncorrected_test_on_the_nia_papers_table_10(rival, p):
    nia = [98.0, 93.25, 98.0, 96.25, 98.75]
    for by_fold in (True, False):
        assert compared(nia, rival, by_fold).p_uncorrected == pytest.approx(p, abs=5e-6)


def test_correction_over_folds_rescales_scipys_statistic():
    first, second = np.random.default_rng(0).normal([[[1]], [[0]]], size=(2, 10, 10))
    plain, found = stats.ttest_rel(first.ravel(), second.ravel()), compared(first, second, True)
    t = plain.statistic / (1 + 100 / 9) ** 0.5
    assert found.p_uncorrected == pytest.approx(plain.pvalue)
    assert found.p == pytest.approx(2 * stats.t.sf(abs(t), 9))
    expected = stats.t.interval(0.95, 9, found.difference, found.difference / t)
    assert (found.ci_low, found.ci_high) == pytest.approx(expected)


def test_patients_and_seeds_combine_as_in_welchs_test():
    differences = np.random.default_rng(0).normal(0.5, size=(3, 10))
    by_seed = differences.mean(1) - differences.mean()
    welch = stats.ttest_ind(differences.mean(0), by_seed, equal_var=False)
    expected = 2 * stats.t.sf(abs(welch.statistic), int(welch.df))
    assert compared(differences, 0 * differences, False).p == pytest.approx(expected)


@pytest.mark.parametrize("seeds", [1, 2])
def test_too_few_seeds_give_only_the_uncorrected_p(seeds):
    differences = np.random.default_rng(0).normal(3, size=(seeds, 10))
    found = compared(differences, 0 * differences, False)
    assert np.isnan([found.p, found.ci_low, found.ci_high]).all()
    assert (found.test, found.p_uncorrected < 0.001) == ("none: fewer than 3 seeds", True)


def test_undefined_folds_are_counted_and_give_no_freedom():
    defined = np.random.default_rng(0).normal(1, size=(10, 3))
    padded = np.c_[defined, np.full((10, 7), np.nan)]
    found = compared(padded, 0 * padded, True)
    assert (found.p, found.dropped_folds) == (compared(defined, 0 * defined, True).p, 70)
    assert compared([1, np.nan], [0, 0], True).test == "none: undefined on too many folds"


def test_differences_that_never_vary():
    assert compared([0.9, 0.8, 0.7], [0.9, 0.8, 0.7], True).p == 1
    constant = compared([0.9, 0.8, 0.7], [0.8, 0.7, 0.6], True)
    assert np.isnan(constant.p)
    assert constant.test == "none: the difference never varies"


def test_holm_by_hand():
    adjusted = holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))
    assert adjusted == pytest.approx([0.03, np.nan, 0.06, 0.06, 0.02], nan_ok=True)


@given(st.lists(st.floats(0, 0.2), max_size=12), st.floats(0.001, 0.9))
def test_holm_rejects_what_the_step_down_procedure_does(p_values, alpha):
    rejected = []
    for p in sorted(p_values):
        if p * (len(p_values) - len(rejected)) > alpha:
            break
        rejected.append(p)
    p_values = np.array(p_values)
    assert sorted(p_values[holm(p_values) <= alpha]) == rejected


@pytest.mark.parametrize(
    ("design", "patients", "strength"),
    [((3, 4), 30, "weak"), ((10, 10), 30, "weak"), ((3,), 120, "good")],
)
def test_equally_good_methods_are_rarely_told_apart(design, patients, strength):
    # So few cohorts pin down only the mean over metrics. The script gives each on its own.
    shares = simulate(design, patients, strength, cohorts=250).mean()
    assert shares["p"] <= 0.07 < 0.15 < shares["p_uncorrected"]
    assert 0.92 <= shares["covered"] < 0.995
