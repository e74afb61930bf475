"""The Domain Adaptive and the Few-Shot Adaptive Faster R-CNN each do their defining thing."""

import pytest
import torch

from covbench.datamodules.batches import TransferBatch
from covbench.lightning_modules import NIANetwork, NIASettings
from covbench.lightning_modules.nia import domain_adaptive, few_shot
from covbench.lightning_modules.nia.adaptation import Step

SMALL = {"backbone": "resnet10t", "box_head": "two-layer", "pixels": 64, "proposals": 16}
PLAIN = {"network_in_network": False, "instance_norm": False, "weights": "none"}
LESION = torch.tensor([[18.0, 4, 30, 40]])


def rival(adaptation):
    torch.manual_seed(0)
    return NIANetwork(NIASettings(adaptation=adaptation, frozen_norms=False, **SMALL, **PLAIN))


def step_of(module, boxes=(LESION, LESION)):
    images = torch.rand(2, 1, 64, 64)
    features = module(images).detach().requires_grad_()
    return Step(images, features, 1, list(boxes), 1.0, module.extractor, module.detector)


def gradients(loss, step, weight):
    torch.manual_seed(1)
    return torch.autograd.grad(loss(step), [step.features, weight])


def test_consistency_is_zero_when_both_classifiers_agree_and_else_their_mean_gap():
    by_place = torch.tensor([[0.1, 0.5], [0.7, 0.9]]).logit().view(2, 1, 1, 2)

    def consistency(*regions):
        return domain_adaptive.consistency(by_place, torch.tensor(regions).logit()[:, None], [2, 1])

    assert consistency(0.3, 0.3, 0.8) == pytest.approx(0, abs=1e-6)
    assert consistency(0.2, 0.5, 0.2) == pytest.approx((0.1 + 0.2 + 0.6) / 3)


@pytest.mark.parametrize("level", ["image_level", "instance_level"])
def test_domain_adaptive_classifiers_descend_their_loss_and_features_ascend_it(level, monkeypatch):
    module = rival("domain-adaptive")
    step, weight = step_of(module), getattr(module.adaptation, level)[0].weight
    monkeypatch.setattr(domain_adaptive, "CONSISTENCY_WEIGHT", 0)
    trained = gradients(module.adaptation.loss, step, weight)
    monkeypatch.setattr(domain_adaptive, "reverse_gradient", lambda features, _: features)
    plain = gradients(module.adaptation.loss, step, weight)
    assert min(each.abs().max() for each in plain) > 1e-4
    torch.testing.assert_close(trained, (-0.1 * plain[0], plain[1]), rtol=1e-3, atol=1e-8)


def test_features_descend_the_consistency_term(monkeypatch):
    module = rival("domain-adaptive").eval()
    step = step_of(module)
    monkeypatch.setattr(domain_adaptive, "domain_loss", lambda *_: 0)
    monkeypatch.setattr(module.detector, "propose", lambda *_: [LESION, LESION])
    before = module.adaptation.loss(step)
    (gradient,) = torch.autograd.grad(before, step.features)
    moved = step._replace(features=step.features - 0.01 * gradient / gradient.norm())
    assert module.adaptation.loss(moved) < before


@pytest.mark.parametrize("ratio", few_shot.ASPECT_RATIOS)
@pytest.mark.parametrize("scale", few_shot.SCALES)
def test_a_grid_has_whole_disjoint_cells_at_a_random_offset(scale, ratio):
    torch.manual_seed(0)
    grids = [few_shot.random_grid(scale, ratio) for _ in range(20)]
    assert len({grid[0, 0].item() for grid in grids}) == 20
    for grid in grids:
        width, height = (grid[:, 2:] - grid[:, :2]).T
        assert 0 <= grid.min() < grid.max() <= 1
        assert (width * height).tolist() == pytest.approx([scale**2] * len(grid), rel=1e-4)
        assert (width / height).tolist() == pytest.approx([ratio] * len(grid), rel=1e-4)
        assert few_shot.box_iou(grid, grid).sum() == pytest.approx(len(grid), rel=1e-4)


def test_pairs_are_source_source_and_then_source_target():
    first, second = few_shot.random_pairs(torch.arange(7.0)[:, None], sources=5).T
    assert sorted(first.tolist()) == sorted([*range(5)] * 2)
    assert (second >= 5).tolist() == [False] * 5 + [True] * 5
    assert (first != second).all()


def test_only_regions_that_match_a_lesion_are_paired():
    lesion = torch.tensor([[0.0, 0, 10, 10]])
    proposals = torch.tensor([[0.0, 0, 10, 6], [0, 0, 10, 8], [20, 20, 30, 30]])
    assert few_shot.lesion_regions(proposals, lesion).tolist() == [[0, 0, 10, 10], [0, 0, 10, 8]]
    module = rival("few-shot")
    assert module.adaptation.lesion_pairs(step_of(module, [LESION, LESION[:0]])) == 0


@pytest.mark.parametrize("term", ["split_pooling", "lesion_pairs"])
def test_pair_discriminators_descend_their_loss_and_features_ascend_it(term, monkeypatch):
    module = rival("few-shot")
    adaptation, step = module.adaptation, step_of(module)
    judge = adaptation.by_scale[2] if term == "split_pooling" else adaptation.instance_level
    trained = gradients(getattr(adaptation, term), step, judge.layers[0].weight)
    monkeypatch.setattr(few_shot, "reverse_gradient", lambda features, _: features)
    plain = gradients(getattr(adaptation, term), step, judge.layers[0].weight)
    assert min(each.abs().max() for each in (*plain[0], plain[1])) > 1e-5
    torch.testing.assert_close(trained, (-0.1 * plain[0], plain[1]), rtol=1e-3, atol=1e-8)


def test_few_shot_holds_source_lesions_to_the_model_that_adaptation_began_with():
    module = rival("few-shot")
    adaptation, weight = module.adaptation, module.detector.features[1][0].weight
    weight.data.normal_()  # Stands for training on the source.
    step = step_of(module)
    adaptation.loss(step)
    assert adaptation.regularisation(step) == 0

    shift = torch.full_like(step.features, 100)
    shift[0, :, :3, 1] = 2  # The places under the source's lesion.
    shifted = step._replace(features=step.features + shift)
    assert adaptation.regularisation(shifted).item() == pytest.approx(4)

    weight.data.normal_()
    later = step_of(module)
    adaptation.loss(later)
    assert adaptation.regularisation(later) > 0.01


def test_few_shot_trains_on_the_source_alone_and_then_needs_target_boxes(monkeypatch):
    batch = TransferBatch(torch.rand(1, 1, 64, 64), [LESION], torch.rand(1, 1, 64, 64))

    def loss(adaptation, progress):
        monkeypatch.setattr(NIANetwork, "progress", progress)
        module = rival(adaptation)
        torch.manual_seed(1)
        return module.loss(batch)

    assert loss("few-shot", 0.74) == loss("none", 0.74)
    with pytest.raises(ValueError, match="shots"):
        loss("few-shot", 0.75)
