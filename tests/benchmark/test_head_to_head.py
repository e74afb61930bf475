"""The head-to-head protocol, the linear probe, and the rule for a site never seen."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from covbench.benchmark.methods import multisite, probe
from covbench.benchmark.methods.base import Runtime
from covbench.benchmark.methods.scikit import thinned
from covbench.datamodules import Fold
from covbench.datamodules.errors import UnsuitableCohortError
from covbench.datamodules.head_to_head import HeadToHead
from covbench.lightning_modules.frozen import FrozenBackbone

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")


def with_columns(cohort, **columns):
    return replace(cohort, slices=cohort.slices.assign(**columns))


def values(cohort, column, rows):
    return set(cohort.slices[column].iloc[rows])


def test_four_folds_by_patient_then_each_site_held_out(phantom):
    pooled, *by_site = HeadToHead().experiments(phantom)
    assert (pooled.kind, len(pooled.folds)) == ("cross-validation", 4)
    for fold in pooled.folds:
        assert not values(phantom, "patient", fold.train) & values(phantom, "patient", fold.test)
    for site, (cohort, (fold,), kind) in zip(phantom.sites, by_site, strict=True):
        assert (cohort.name, kind) == (f"phantom: {site} held out", "fixed-split")
        assert fold.test.tolist() == np.flatnonzero(cohort.slices["site"] == site).tolist()
        assert len(fold.train) == len(phantom) - len(fold.test)
        assert len(fold.val) == len(fold.unlabelled) == 0


def test_with_one_site_only_the_folds_run(phantom):
    experiments = HeadToHead().experiments(with_columns(phantom, site="only", boxes=None))
    assert [each.kind for each in experiments] == ["cross-validation"]


def test_a_patient_of_the_held_out_site_is_not_trained_on_at_another(phantom):
    moved = phantom.slices["patient"].replace("site-b-000", "site-a-000")
    protocol = HeadToHead(held_out=["site-a"])
    _, (cohort, (fold,), _) = protocol.experiments(with_columns(phantom, patient=moved))
    assert "site-a-000" not in values(cohort, "patient", fold.train)
    assert cohort.notes[0].startswith("2 training")


def test_a_site_with_all_the_positives_is_not_held_out_and_the_board_says_why(phantom):
    slices = phantom.slices
    pooled, *by_site = HeadToHead().experiments(
        phantom.where((slices["site"] == "site-a") | (slices["label"] == 0))
    )
    assert len(by_site) == 2
    assert pooled.cohort.notes[0].startswith("site-a is not held out: it needs both classes")


def test_a_misspelt_site_is_refused(phantom):
    with pytest.raises(UnsuitableCohortError, match="no site site-z"):
        HeadToHead(held_out=["site-z"]).experiments(phantom)


def test_a_new_sites_labels_and_other_slices_do_not_change_a_score(phantom):
    cohort, (fold,), _ = HeadToHead().experiments(phantom)[-1]
    labels = cohort.labels.copy()
    labels[fold.test] ^= 1

    def scores(cohort, rows):
        method = multisite.MultiSite(multisite.Settings(pixels=32, width=2, steps=2), Runtime())
        method.fit(cohort, fold, seed=0)
        return method.predict(cohort, rows).scores

    together = scores(cohort, fold.test)
    alone = scores(with_columns(cohort, label=labels), fold.test[:1])
    assert alone[0] == pytest.approx(together[0], abs=np.ptp(together) / 100)


def test_the_probe_shows_its_backbone_each_slice_once_and_never_changes_it(phantom, monkeypatch):
    seen, forward = [], FrozenBackbone.forward
    monkeypatch.setattr(FrozenBackbone, "forward", lambda n, x: seen.append(x) or forward(n, x))
    settings = probe.Settings(backbone="resnet10t", weights="none", pixels=33)
    for cohort, folds, _ in HeadToHead().experiments(phantom):
        for fold in folds:
            method = probe.LinearProbe(settings, Runtime())
            method.fit(cohort, fold, seed=fold.index)
            features = method.predict(cohort, fold.test).features
    assert sum(map(len, seen)) == len(phantom)
    fresh = FrozenBackbone("resnet10t", imagenet=False)(torch.cat(seen)[fold.test])
    np.testing.assert_allclose(features, fresh, rtol=1e-3, atol=1e-5)


def test_thinning_keeps_training_rows_only_in_their_classes_shares(phantom):
    fold = Fold(train=np.arange(48), test=np.arange(48, 72))
    kept = thinned(phantom, fold, 10, seed=0).train
    assert len(set(kept) & set(fold.train)) == 10
    assert phantom.labels[kept].sum() == 5
    assert thinned(phantom, fold, 48, seed=0) is fold
