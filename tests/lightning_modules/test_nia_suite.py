"""Every row of the nia suite, at the smoke budget's sizes."""

from dataclasses import replace

import pytest
import torch

from covbench.benchmark.errors import InputError
from covbench.benchmark.methods.base import Runtime
from covbench.benchmark.settings import make_method
from covbench.benchmark.suite import load_suites
from covbench.datamodules import DomainTransfer
from covbench.lightning_modules import NIANetwork

(SUITE,) = load_suites("nia")
TABLE_9 = {
    "faster-rcnn": "ResNet",
    "nia-grl": "ResNet GRL",
    "nia-nin": "ResNet NIN",
    "nia-in": "ResNet IN",
    "nia-no-grl": "ResNet NIN IN",
    "nia-no-in": "ResNet NIN GRL",
    "nia-no-nin": "ResNet IN GRL",
    "nia-no-resnet": "NIN IN GRL",
    "nia-network": "ResNet NIN IN GRL",
}


def method(name, budget="smoke", data="phantom", **overrides):
    return make_method(SUITE, name, SUITE.layers(budget, data), overrides, Runtime())


@pytest.fixture(scope="module")
def late_loss(phantom):
    """Return a row's loss late in training, from one seed, optionally on altered slices."""
    cohort, (fold, _), _ = DomainTransfer().experiments(phantom)[0]

    def loss(name, alter=lambda slices, fold: slices):
        row = method(name, pixels=64)
        altered = replace(cohort, slices=alter(cohort.slices, fold))
        torch.manual_seed(0)
        module = row.build(row.settings)
        with pytest.MonkeyPatch.context() as patch, torch.no_grad():
            patch.setattr(NIANetwork, "progress", 0.9)
            return module.loss(row.datamodule(altered, fold).training_batch(0)).item()

    return loss


def test_every_row_computes_a_loss_of_its_own(late_loss):
    # The phantom has no pretrained weights for the random initialisation to differ from.
    losses = [late_loss(name) for name in SUITE.methods if name != "nia-random-init"]
    assert torch.tensor(losses).isfinite().all()
    assert len(set(losses)) == len(losses)


@pytest.mark.parametrize("name", ["nia-network", "domain-adaptive", "few-shot"])
def test_target_labels_reach_only_few_shot_and_test_labels_none(name, late_loss):
    def without_lesions(role):
        def alter(slices, fold):
            erased = slices.index.isin(getattr(fold, role))
            return slices.assign(
                label=slices["label"].mask(erased, 0), boxes=slices["boxes"].mask(erased, "")
            )

        return alter

    loss = late_loss(name)
    assert late_loss(name, without_lesions("test")) == loss
    assert (late_loss(name, without_lesions("unlabelled")) != loss) == (name == "few-shot")


@pytest.mark.parametrize(("name", "shots"), [("nia-network", 8), ("few-shot", 0)])
def test_shots_go_with_few_shot_adaptation_and_nothing_else(name, shots):
    with pytest.raises(InputError, match="labelled target slices"):
        method(name, shots=shots)


@pytest.mark.parametrize("name", TABLE_9)
def test_ablations_run_the_parts_that_table_9_ticks(name):
    row = method(name)
    with torch.device("meta"):
        module = row.build(row.settings)
    layers = [type(layer).__name__ for layer in module.ni]
    parts = {
        "ResNet": "BasicBlock" in str(module.detector),
        "NIN": layers.count("Conv2d") == 3,
        "IN": layers.count("InstanceNorm2d") == 3,
        "GRL": module.adaptation is not None,
    }
    assert [part for part, present in parts.items() if present] == TABLE_9[name].split()


@pytest.mark.parametrize("data", ["real", "phantom"])
@pytest.mark.parametrize("budget", ["smoke", "quick", "paper"])
def test_rows_get_equal_steps_and_say_if_they_see_target_labels(budget, data):
    rows = {name: method(name, budget, data) for name in SUITE.methods}
    assert len({(row.settings.steps, row.settings.batch_size) for row in rows.values()}) == 1
    for name, row in rows.items():
        assert ("labelled target" in SUITE.methods[name].title) == (row.settings.shots > 0)
        assert not (data == "phantom" and row.pretraining)


def test_random_initialisation_is_nia_without_its_imagenet_weights():
    rows = [method(name, "quick", "real") for name in ("nia-network", "nia-random-init")]
    assert [row.pretraining for row in rows] == ["ImageNet", None]
    assert rows[0].settings.model_copy(update={"weights": "none"}) == rows[1].settings
