"""One pass over the methods of every suite, at the smoke budget's sizes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from covbench.benchmark import Request, make_plan
from covbench.benchmark.site_classifier import guess_sites
from covbench.benchmark.suite import load_suites
from covbench.datamodules import CrossValidation, phantom_cohort

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

ON_THE_PHANTOM = [
    (suite.name, name)
    for suite in load_suites("all")
    for name, entry in suite.methods.items()
    if "phantom" in entry.default_on
]


def first_trial(suite, method, *overrides):
    request = Request(
        suite=suite, methods=[method], overrides=overrides, budget="smoke", device="cpu"
    )
    return make_plan(request).boards[0].trials[method][0]


@pytest.mark.parametrize(("suite", "name"), ON_THE_PHANTOM)
def test_a_saved_method_predicts_the_same_in_any_order(suite, name, tmp_path):
    trial = first_trial(suite, name, "steps=2")
    record = trial.run(tmp_path)
    fold, scores = trial.folds[0], np.array(record.tested[0].scores)
    assert record.fitted.steps == 2
    assert np.ptp(scores) > 0

    trial.method.load(tmp_path)
    assert trial.method.predict(trial.cohort, fold.test).scores.tolist() == scores.tolist()
    backwards = trial.method.predict(trial.cohort, fold.test[::-1]).scores
    np.testing.assert_allclose(backwards[::-1], scores, atol=np.ptp(scores) / 10)


def test_true_labels_are_learnt_and_shuffled_labels_score_at_chance():
    method = first_trial("seven-layer", "stochastic-pooling").method
    cohort = phantom_cohort()
    by_patient = cohort.slices.groupby("patient")["label"].first()
    by_patient[:] = np.random.default_rng(0).permutation(by_patient)
    shuffled = replace(
        cohort, slices=cohort.slices.assign(label=cohort.slices["patient"].map(by_patient))
    )

    def auc(cohort):
        scores = np.empty(len(cohort))
        for fold in CrossValidation(folds=3).experiments(cohort)[0].folds:
            method.fit(cohort, fold, seed=0)
            scores[fold.test] = method.predict(cohort, fold.test).scores
        return roc_auc_score(cohort.labels, scores)

    assert 0.85 < auc(cohort) < 0.99
    assert auc(shuffled) == pytest.approx(0.5, abs=0.12)  # 2.5 standard errors on 150 patients


@pytest.mark.parametrize(("planted", "right"), [("site", 1), ("patient", 0.5)])
def test_the_site_classifier_finds_sites_but_cannot_memorise_patients(planted, right):
    cohort = phantom_cohort()
    kinds = cohort.slices[planted].factorize()[0]
    features = np.random.default_rng(0).normal(size=(kinds.max() + 1, 64))[kinds]
    guesses = guess_sites(cohort, np.arange(len(cohort)), features)
    assert len(guesses) == 2 * len(cohort)
    assert np.mean([guess.score > 0.5 for guess in guesses]) == pytest.approx(right, abs=0.1)
