import math

import pytest
import torch
import torchvision

from covbench.datamodules.batches import TransferBatch
from covbench.lightning_modules import NIANetwork, NIASettings
from covbench.lightning_modules.nia.adaptation import domain_loss, reversal_weight, reverse_gradient
from covbench.lightning_modules.nia.roi_align import roi_align

SOURCE_ONLY = {"network_in_network": False, "instance_norm": False, "adaptation": "none"}
SMALL = {"backbone": "resnet10t", "box_head": "two-layer", "pixels": 64, "proposals": 16}


def batch():
    boxes = [torch.tensor([[8.0, 8, 30, 40]]), torch.empty(0, 4)]
    return TransferBatch(torch.rand(2, 1, 64, 64), boxes, torch.rand(2, 1, 64, 64))


@pytest.mark.parametrize(("settings", "parameters"), [(SOURCE_ONLY, 32_990_485), ({}, 45_586_710)])
def test_parameter_counts_are_those_of_tables_7_and_1(settings, parameters):
    with torch.device("meta"):
        module = NIANetwork(NIASettings(weights="none", **settings))
    assert sum(parameter.numel() for parameter in module.parameters()) == parameters


def test_reversal_is_the_identity_forwards_and_negative_backwards():
    features = torch.randn(5, requires_grad=True)
    passed = reverse_gradient(features, 0.25)
    (3 * passed + features).sum().backward()
    assert torch.equal(passed, features)
    assert features.grad.tolist() == [1 - 0.75] * 5


@pytest.mark.parametrize("progress", [0, 0.01, 0.1, 0.5, 1])
def test_the_reversal_weight_follows_equation_5_from_a_tenth(progress):
    expected = max(0.1, 2 / (1 + math.exp(-10 * progress)) - 1)
    assert reversal_weight(progress) == pytest.approx(expected)


def test_the_domain_classifier_descends_its_loss_and_the_features_ascend_it(monkeypatch):
    torch.manual_seed(0)
    module, slices = NIANetwork(NIASettings(weights="none", **SMALL)), batch()
    monkeypatch.setattr(module.detector, "losses", lambda *_: 0)
    watched = [module.adaptation.layers[0].weight, module.ni[0].weight]
    features = module(torch.cat([slices.images, slices.target]))
    plain = torch.autograd.grad(domain_loss(module.adaptation.layers(features), 2), watched)
    trained = torch.autograd.grad(module.loss(slices), watched)
    torch.testing.assert_close(trained[0], plain[0])
    torch.testing.assert_close(trained[1], -0.1 * plain[1])
    assert plain[1].abs().max() > 1e-3


def test_roi_align_equals_torchvisions_in_value_and_gradient():
    torch.manual_seed(0)
    features = torch.randn(2, 6, 5, 8, requires_grad=True)
    corners = (torch.rand(9, 2, 2) * torch.tensor([128, 80])).sort(1).values.flatten(1)
    boxes = [corners, torch.tensor([[0.0, 0, 128, 80]])]
    ours = roi_align(features, boxes, 7, stride=16)
    theirs = torchvision.ops.roi_align(features, boxes, 7, 1 / 16, 2, aligned=True)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(each.square().sum(), features)[0] for each in (ours, theirs)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_boxes_keep_full_precision_under_bf16_and_score_their_slice():
    torch.manual_seed(0)
    module = NIANetwork(NIASettings(weights="none", **SMALL)).eval()
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        scores, _, boxes = module.predict_step(batch())
    assert (boxes[0] != boxes[0].bfloat16()).float().mean() > 0.5
    assert scores.tolist() == [found[:, 4].max().item() for found in boxes]


def test_vgg16_keeps_torchvisions_convolutions_and_dense_layers():
    with torch.device("meta"):
        detector = NIANetwork(NIASettings(backbone="vgg16", weights="none")).detector
        features = detector.features(torch.empty(1, 1, 512, 512))
        regions = detector.describe(features, [torch.empty(3, 4)])
        theirs = torchvision.models.vgg16()
    ours = [*detector.features.parameters(), *detector.roi_heads.box_head.parameters()]
    assert [each.numel() for each in ours] == [each.numel() for each in theirs.parameters()][:-2]
    assert (features.shape, regions.shape) == ((1, 512, 32, 32), (3, 4096))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"backbone": "densenet121"}, "a ResNet or a plain VGG"),
        ({"backbone": "vgg16_bn"}, "a ResNet or a plain VGG"),
        ({"backbone": None}, "without a backbone"),
        ({"backbone": "vgg16", "thinning": 2}, "weights=none"),
        ({"weights": "none", "thinning": 2}, "is for a VGG"),
    ],
)
def test_a_backbone_that_cannot_be_built_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        NIASettings(**settings)
