import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import roc_auc_score

from covbench.reports import Tables
from covbench.reports.comparisons import comparisons
from covbench.reports.estimates import estimate
from covbench.reports.metrics import classification
from covbench.reports.tables import csv_text, read_columns


def auc(slices):
    return roc_auc_score(slices["label"], slices["score"])


def one(tables, table, **values):
    rows = getattr(tables.where(**{"site": "all", "metric": "auc"} | values), table)
    assert len(rows) == 1
    return rows.iloc[0]


def test_results_pool_folds_and_tests_pair_them(predictions, scored):
    slices = predictions({"good": 3, "poor": 0.3})
    _, tables = scored(slices)
    north = slices.query("site == 'north' and method == 'good'").groupby("repeat").apply(auc)
    result = one(tables, "results", site="north", method="good")
    assert (result["mean"], result["sd"]) == pytest.approx((north.mean(), north.std()))
    folds = slices.groupby(["method", "repeat", "fold"]).apply(auc)
    plain, found = stats.ttest_rel(folds["good"], folds["poor"]), one(tables, "comparisons")
    assert found["difference"] == pytest.approx((folds["good"] - folds["poor"]).mean())
    assert found["p_uncorrected"] == pytest.approx(plain.pvalue)
    assert found["p_uncorrected"] < found["p"] == found["p_adjusted"] < 0.05


def test_interval_is_the_jackknife_over_patients(predictions, scored):
    slices = predictions({"only": 1}, patients=20, repeats=1, folds=1)
    result = one(scored(slices, board={"protocol": "fixed-split"})[1], "results")
    without = [auc(slices[slices["patient"] != each]) for each in slices["patient"].unique()]
    error = stats.sem(20 * auc(slices) - 19 * np.array(without)) / (auc(slices) * (1 - auc(slices)))
    expected = special.expit(stats.t.interval(0.95, 19, special.logit(auc(slices)), 1.2 * error))
    assert [result["ci_low"], result["ci_high"]] == pytest.approx(expected)


def test_a_perfect_score_has_clopper_and_pearsons_interval(predictions, scored):
    result = one(scored(predictions({"only": 30}))[1], "results", metric="sensitivity")
    expected = stats.binomtest(20, 20).proportion_ci()
    assert (result["ci_low"], result["ci_high"]) == pytest.approx(expected)


def test_patient_level_averages_each_scans_scores(predictions, scored):
    slices = predictions({"only": 1}, repeats=1)
    _, tables = scored(slices, board={"level": "patient"})
    scans = slices.groupby("patient")[["label", "score"]].mean()
    assert one(tables, "results", level="patient")["mean"] == pytest.approx(auc(scans))
    assert one(tables, "results", level="slice")["mean"] == pytest.approx(auc(slices))


def test_scans_split_by_slice_still_fill_every_fold(predictions, scored):
    slices = predictions({"a": 1, "b": 1}, repeats=1)
    number = slices["image"].factorize()[0]
    slices = slices.assign(fold=(number + number // 6) % 3).sort_values("fold")
    _, tables = scored(slices, board={"level": "patient", "split": "paper"})
    found = one(tables, "comparisons", level="patient")
    assert (found["test"], found["dropped_folds"]) == ("corrected paired t over folds", 0)


@pytest.mark.parametrize("protocol", ["cross-validation", "fixed-split", "transfer"])
def test_too_few_patients_give_no_p_value(predictions, scored, protocol):
    slices = predictions({"good": 3, "poor": 0}, patients=9, folds=2)
    found = scored(slices, board={"protocol": protocol})[1].comparisons
    assert set(found["test"]) == {"none: too few patients"}
    assert found[["p", "p_adjusted", "p_uncorrected"]].isna().all(axis=None)
    assert found["difference"].notna().all()


def test_one_healthy_patient_does_not_prevent_testing_the_ill(predictions, scored):
    slices = predictions({"good": 4, "poor": 0}).query("label == 1 or patient == 'secret-000'")
    _, tables = scored(slices, board={"protocol": "transfer"})
    assert one(tables, "comparisons", metric="sensitivity")["p"] < 0.05
    assert np.isnan(one(tables, "comparisons", metric="specificity")["p"])


def test_undefined_metrics_are_empty_cells(predictions, scored):
    _, tables = scored(predictions({"a": 1, "b": 1}).query("label == 1"))
    text = dict(tables.as_csv())["results.csv"]
    cells = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False).set_index("metric")
    undefined = ["auc", "specificity", "mcc"]
    assert (cells.loc[undefined, ["mean", "sd", "ci_low", "ci_high"]] == "").all(axis=None)
    assert not tables.comparisons["metric"].isin(undefined).any()


def test_calibration_error_has_no_interval_and_no_test(predictions, scored):
    _, tables = scored(predictions({"a": 1, "b": 1}))
    result = one(tables, "results", metric="calibration_error", method="a")
    assert result[["mean", "ci_low", "ci_high"]].isna().tolist() == [False, True, True]
    assert {"brier", "calibration_error"} & set(tables.comparisons["metric"]) == {"brier"}


def test_boxes_are_scored_by_site_and_a_distance_over_all(predictions, scored):
    slices = predictions({"only": 1})
    true = slices.query("label == 1").assign(
        kind="true", left=0, top=0, right=9, bottom=9, width=64, height=64
    )
    found = true.query("site == 'north'").assign(kind="detected", score=0.9)
    other = slices["site"].map({"north": "south", "south": "north"})
    _, tables = scored(
        slices,
        detections=pd.concat([true.assign(score=np.nan), found]),
        site_guesses=slices.assign(other_site=other, score=0.9),
    )
    means = tables.results.set_index(["metric", "site"])["mean"].sort_index()
    assert means["localised_sensitivity"].to_dict() == {"all": 0.5, "north": 1, "south": 0}
    assert means["a_distance"].to_dict() == {"all": 2}


def test_a_full_board_keeps_its_holm_families_small(predictions):
    models = {f"model-{i}": 1 if i else 4 for i in range(16)}
    shortcuts = {f"shortcut-{i}": skill for i, skill in enumerate([0, 0, 1, 0, 0])}
    slices = predictions(shortcuts | models).groupby("method", sort=False)
    estimates = {method: estimate(own, classification, True) for method, own in slices}
    found = pd.DataFrame(comparisons(estimates, shortcuts, True)).set_index(["metric", "family"])
    families = dict(list(found.sort_index().loc["auc"].groupby("family")))
    sizes = {"reference": 15, "rivals": 105, "shortcut": 16}
    assert {name: len(pairs) for name, pairs in families.items()} == sizes
    assert set(families["reference"]["method"]) == {"model-0"}
    assert set(found.sort_index().loc[(["auc", "brier"], "shortcut"), "rival"]) == {"shortcut-2"}
    for pairs in families.values():
        assert pairs["p_adjusted"].min() == pytest.approx(min(1, len(pairs) * pairs["p"].min()))


@given(st.lists(st.floats(), max_size=8))
def test_numbers_are_written_as_pandas_writes_them(numbers):
    table = pd.DataFrame({"double": [*numbers, 1e-5, 1e16, np.nan], "single": np.float32(0.1)})
    assert csv_text(table) == table.to_csv(index=False, lineterminator="\n")


def test_text_survives_the_csv_file_and_is_no_formula(tmp_path):
    names = ["=1+1", "'=1+1", "-x", "NA", "01", "1", "", 'a,"b"\nc']
    results = pd.DataFrame({"site": names, "mean": [-0.5, np.nan] * 4})
    path = tmp_path / "results.csv"
    path.write_text(dict(Tables(results=results).as_csv())[path.name], encoding="utf-8")
    assert not pd.read_csv(path)["site"].dropna().str.startswith(("=", "-")).any()
    pd.testing.assert_frame_equal(
        read_columns(path, ["site"], ["mean"]).astype(results.dtypes), results
    )
