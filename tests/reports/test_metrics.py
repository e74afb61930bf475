import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from torchmetrics.functional import classification as tm

from covbench.reports.metrics import a_distance, classification

TABLE_V_METRICS = ["sensitivity", "specificity", "precision", "accuracy", "f1", "mcc", "fmi"]
# Zhang et al., stochastic pooling: true positives and negatives of 320 each, and the printed row.
TABLE_V = {
    (304, 290): [95.00, 90.63, 91.02, 92.81, 92.97, 85.71, 92.99],
    (298, 296): [93.13, 92.50, 92.55, 92.81, 92.83, 85.63, 92.84],
    (303, 298): [94.69, 93.13, 93.23, 93.91, 93.95, 87.82, 93.96],
    (303, 305): [94.69, 95.31, 95.28, 95.00, 94.98, 90.00, 94.98],
    (305, 297): [95.31, 92.81, 92.99, 94.06, 94.14, 88.15, 94.14],
    (301, 305): [94.06, 95.31, 95.25, 94.69, 94.65, 89.38, 94.66],
    (300, 304): [93.75, 95.00, 94.94, 94.38, 94.34, 88.76, 94.34],
    (303, 295): [94.69, 92.19, 92.38, 93.44, 93.52, 86.90, 93.53],
    (300, 303): [93.75, 94.69, 94.64, 94.22, 94.19, 88.44, 94.19],
    (305, 303): [95.31, 94.69, 94.72, 95.00, 95.02, 90.00, 95.02],
}
TABLE_V_MEANS = [94.44, 93.63, 93.70, 94.03, 94.06, 88.08, 94.06]
TABLE_V_SDS = [0.73, 1.60, 1.47, 0.80, 0.76, 1.59, 0.76]


def measured(labels, scores, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    values = classification(pd.DataFrame({"label": labels, "score": scores}), weights[None])
    return {name: value.item() for name, value in values.items()}


def printed(percentages):
    return pytest.approx(np.array(percentages) / 100, abs=0.0000501)


def from_counts(true_positives, true_negatives):
    number = np.arange(640)
    called = np.r_[number[:320] < true_positives, number[:320] >= true_negatives]
    slices = {"image": number, "patient": number, "site": "a", "fold": number % 10}
    return pd.DataFrame(slices).assign(label=1 * (number < 320), score=1.0 * called)


@pytest.mark.parametrize("counts", TABLE_V)
def test_each_run_of_the_seven_layer_papers_table_v(counts):
    slices = from_counts(*counts)
    values = measured(slices["label"], slices["score"])
    assert [values[name] for name in TABLE_V_METRICS] == printed(TABLE_V[counts])


def test_table_v_means_and_sds_come_from_counts_pooled_over_folds(scored):
    runs = [from_counts(*each).assign(method="sp", repeat=i) for i, each in enumerate(TABLE_V)]
    results = scored(pd.concat(runs))[1].results.set_index("metric").loc[TABLE_V_METRICS]
    assert results["mean"].to_numpy() == printed(TABLE_V_MEANS)
    assert results["sd"].to_numpy() == printed(TABLE_V_SDS)


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 12]))
def test_any_subset_with_any_ties_agrees_with_scikit_learn(seed, digits):
    random = np.random.default_rng(seed)
    labels, chosen = random.integers(0, 2, 200), random.random(200) < 0.7
    scores = random.beta(2 + labels, 3 - labels).round(digits)
    values = measured(labels, scores, 1.0 * chosen)
    labels, scores = labels[chosen], scores[chosen]
    called = scores >= 0.5
    expected = {
        "sensitivity": sk.recall_score(labels, called),
        "specificity": sk.recall_score(labels, called, pos_label=0),
        "precision": sk.precision_score(labels, called),
        "accuracy": sk.accuracy_score(labels, called),
        "f1": sk.f1_score(labels, called),
        "mcc": sk.matthews_corrcoef(labels, called),
        "auc": sk.roc_auc_score(labels, scores),
        "brier": sk.brier_score_loss(labels, scores),
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_agrees_with_torchmetrics(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 2, 200)
    scores = random.beta(1 + labels, 2 - labels)
    pair, values = (torch.tensor(scores), torch.tensor(labels)), measured(labels, scores)
    expected = {
        "sensitivity": tm.binary_recall(*pair),
        "specificity": tm.binary_specificity(*pair),
        "mcc": tm.binary_matthews_corrcoef(*pair),
        "auc": tm.binary_auroc(*pair),
        "calibration_error": tm.binary_calibration_error(*pair, n_bins=10),
    }
    for name, value in expected.items():
        assert values[name] == pytest.approx(value.item(), abs=1e-6), name


def test_calibration_error_on_planted_answers():
    assert measured([1, 0, 0, 0, 1], [0.25] * 4 + [1])["calibration_error"] == 0
    assert measured([1, 0, 1, 0], [0.9] * 4)["calibration_error"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("labels", "scores", "undefined"),
    [
        ([1, 1], [0.9, 0.1], {"specificity", "mcc", "auc"}),
        ([0, 0], [0.9, 0.1], {"sensitivity", "mcc", "fmi", "auc"}),
        ([0, 1], [0.1, 0.2], {"precision", "mcc", "fmi"}),
        ([0, 0], [0.1, 0.2], {"sensitivity", "precision", "f1", "mcc", "fmi", "auc"}),
    ],
)
def test_undefined_metrics_are_nan(labels, scores, undefined):
    assert {name for name, v in measured(labels, scores).items() if np.isnan(v)} == undefined


@pytest.mark.parametrize(
    ("large", "small", "distance"),
    [
        ([0.9] * 90, [0.8] * 10, 2),
        ([0.5] * 90, [0.5] * 10, 0),
        ([0.9] * 90, [0.1] * 10, 0),  # Always guessing the larger site.
        ([0.9] * 81 + [0.1] * 9, [0.9] * 7 + [0.1] * 3, 1.2),  # Errors of 0.1 and 0.3.
    ],
)
def test_a_distance_weighs_both_sites_equally(large, small, distance):
    sides = {"site": ["a"] * 90 + ["b"] * 10, "other_site": ["b"] * 90 + ["a"] * 10}
    guesses = pd.DataFrame(sides).assign(score=large + small)
    assert a_distance(guesses, np.ones((1, 100)))["a_distance"] == pytest.approx([distance])


def test_a_distance_averages_pairs_of_sites():
    pairs = [("a", "b", 0.5), ("a", "c", 0.9), ("b", "c", 0.9)]
    rows = [row for one, other, p in pairs for row in ((one, other, p), (other, one, p))]
    guesses = pd.DataFrame(rows, columns=["site", "other_site", "score"])
    assert a_distance(guesses, np.ones((1, 6)))["a_distance"] == pytest.approx([4 / 3])
