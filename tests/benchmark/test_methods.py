"""One pass over the methods of every suite, at the smoke budget's sizes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from covbench.benchmark.methods.base import Runtime
from covbench.benchmark.methods.lightning import LightningMethod
from covbench.benchmark.settings import make_method, make_protocol
from covbench.benchmark.site_classifier import guess_sites
from covbench.benchmark.suite import FOLDER, load_suites
from covbench.benchmark.trial import Trial
from covbench.datamodules import CrossValidation, phantom_cohort

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

SUITES = {path.stem: load_suites(str(path))[0] for path in sorted(FOLDER.glob("*.yaml"))}
METHODS = [
    (suite.name, name)
    for suite in SUITES.values()
    for name, entry in suite.methods.items()
    if not entry.shortcut or suite.name == "head-to-head"  # They are the same in every suite.
]


def method_of(suite, name, budget="smoke", data="phantom", **changes):
    method = make_method(SUITES[suite], name, SUITES[suite].layers(budget, data), {}, Runtime())
    known = {key: value for key, value in changes.items() if hasattr(method.settings, key)}
    return type(method)(method.settings.model_copy(update=known), Runtime())


@pytest.mark.parametrize(("suite", "name"), METHODS)
def test_every_method_trains_and_once_saved_predicts_the_same_in_any_order(
    suite, name, phantom, tmp_path
):
    """Pretrained weights are out of reach here, so those methods start from random ones."""
    size = 64 if suite == "nia" else 32
    method = method_of(suite, name, steps=2, batch_size=2, pixels=size, weights="none")
    protocol = make_protocol(SUITES[suite], SUITES[suite].layers("smoke", "phantom"), {})
    cohort, (fold, *_), _ = protocol.experiments(phantom)[-1]
    fold = replace(fold, test=fold.test[::3])
    record = Trial(method, cohort, (fold,), seed=0).run(tmp_path)
    scores = np.array(record.tested[0].scores)
    assert record.fitted.steps == (2 if isinstance(method, LightningMethod) else 0)
    assert record.fitted.parameters > 0 or SUITES[suite].methods[name].shortcut
    assert np.ptp(scores) > 0 or name in ("shortcut-majority", "shortcut-file")

    method.load(tmp_path)
    assert method.predict(cohort, fold.test).scores.tolist() == scores.tolist()
    backwards = method.predict(cohort, fold.test[::-1]).scores
    np.testing.assert_allclose(backwards[::-1], scores, atol=np.ptp(scores) / 10)
    for file in tmp_path.iterdir():
        file.unlink()  # Together they would take over a gigabyte.


def test_every_architecture_has_a_row_on_the_phantom():
    methods = [method_of(*each) for each in METHODS]
    backbones = [(getattr(each.settings, "backbone", ""), each.pretraining) for each in methods]
    assert {name for name, _ in backbones} == {name for name, trained in backbones if not trained}


@pytest.mark.parametrize("budget", ["smoke", "quick", "paper"])
@pytest.mark.parametrize("suite", ["seven-layer", "chexnet", "multisite"])
def test_the_networks_of_a_paper_get_equal_steps_on_real_data(suite, budget, phantom):
    fold = CrossValidation(folds=3).experiments(phantom)[0].folds[0]
    methods = [method_of(suite, name, budget, "real") for name in SUITES[suite].methods]
    networks = [method for method in methods if isinstance(method, LightningMethod)]
    for network in networks:
        network.sites = phantom.sites
    assert len({network.datamodule(phantom, fold).steps for network in networks}) == 1


@pytest.mark.parametrize(
    ("suite", "names"),
    [
        (
            "seven-layer",
            "stochastic-pooling max-pooling average-pooling l2-pooling no-augmentation",
        ),
        (
            "multisite",
            "sepnorm-contrastive sepnorm contrastive joint single joint-original single-original "
            "series-adapter parallel-adapter ms-net",
        ),
    ],
)
def test_each_ablation_changes_the_training_under_one_seed(suite, names, phantom):
    fold = CrossValidation(folds=3).experiments(phantom)[0].folds[0]
    curves = set()
    for name in names.split():
        method = method_of(suite, name, steps=2, batch_size=4)
        curves.add(tuple(method.fit(phantom, fold, seed=0).curve))
    assert len(curves) == len(names.split())


@pytest.mark.parametrize("budget", ["smoke", "quick", "paper"])
@pytest.mark.parametrize(
    ("suite", "name", "spared"),
    [
        ("seven-layer", "stochastic-pooling", set()),
        ("multisite", "sepnorm-contrastive", set()),
        ("chexnet", "densenet121-chestxray14", {"pixels"}),
    ],
)
def test_head_to_head_trains_each_method_as_its_own_suite_does(suite, name, spared, budget):
    own, rivalling = (method_of(each, name, budget, "real") for each in (suite, "head-to-head"))
    assert own.settings.model_dump(exclude=spared) == rivalling.settings.model_dump(exclude=spared)


def test_true_labels_are_learnt_and_shuffled_labels_score_at_chance():
    method = method_of("seven-layer", "stochastic-pooling")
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
