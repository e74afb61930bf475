"""The faster forms of the networks against the usual ones, in outputs and gradients."""

import copy
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from covbench.lightning_modules import MultiSiteCovidNet, MultiSiteSettings, fused_pooling
from covbench.lightning_modules.nia.backbones import FrozenNorm
from covbench.lightning_modules.seven_layer.network import Block, SevenLayerNetwork

usual = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "speed/training/usual_networks.py"))
)


def with_weights_of(ours, theirs):
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        other.data.copy_(mine)
    return theirs


def assert_same_gradients(ours, theirs, **tolerances):
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, other.grad, **tolerances)


def test_the_seven_layer_network_is_the_usual_one():
    torch.manual_seed(0)
    ours, images = SevenLayerNetwork(32, 4, "max").double(), torch.rand(6, 1, 32, 32).double()
    theirs = with_weights_of(ours, usual.SevenLayer(32, 4, lambda: nn.MaxPool2d(2)).double())
    outputs = ours(images)[0], theirs(images - 0.5)
    torch.testing.assert_close(*outputs)
    sum(each.square().sum() for each in outputs).backward()
    assert_same_gradients(ours, theirs)


def test_covid_net_is_the_usual_one_run_site_by_site():
    torch.manual_seed(0)
    ours = MultiSiteCovidNet(MultiSiteSettings(width=4), sites=2).double()
    theirs = with_weights_of(ours, usual.CovidNet(4, sites=2).double())
    images, labels = torch.rand(8, 1, 96, 96).double(), torch.tensor([0, 1] * 4)
    runs = enumerate(((images - 0.5) * 4).expand(-1, 3, -1, -1).chunk(2))
    logits, projections = map(
        torch.cat, zip(*(theirs(run, site) for site, run in runs), strict=True)
    )
    expected = nn.functional.cross_entropy(logits, labels)
    expected = expected + usual.contrastive_loss(projections, labels, 0.05)
    loss = ours.loss(SimpleNamespace(images=images, labels=labels, sites=(0, 1)))
    torch.testing.assert_close(loss, expected, rtol=1e-5, atol=0)
    (loss + expected).backward()
    assert_same_gradients(ours, theirs, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("pooling", ["stochastic", "max"])
def test_the_compiled_block_draws_and_learns_as_pytorchs_layers_do(pooling, monkeypatch):
    if not fused_pooling.compiler_works():
        pytest.skip("needs a C++ compiler")
    torch.manual_seed(0)
    plain = Block(3, 8, pooling).to(memory_format=torch.channels_last)
    # Scales of both signs, and one of 0.
    plain[1].weight.data, plain[1].bias.data = torch.arange(8.0) - 3, torch.randn(8)
    plain[1].bias.data[3] = -1
    fused, weights = copy.deepcopy(plain), torch.randn(4, 8, 6, 5)
    images, outputs, gradients = torch.randn(4, 3, 12, 10, requires_grad=True), [], []
    for block, fewest in ((plain, 2**62), (fused, 0)):
        monkeypatch.setattr(fused_pooling, "FEWEST_VALUES", fewest)
        torch.manual_seed(1)
        outputs.append(block(images))
        (outputs[-1] * weights).sum().backward()
        gradients.append(images.grad)
        images.grad = None
    assert "Fused" in outputs[1].grad_fn.next_functions[0][0].name()
    close = {"rtol": 1e-4, "atol": 1e-4}
    torch.testing.assert_close(*outputs, **close)
    torch.testing.assert_close(*gradients, **close)
    assert_same_gradients(fused, plain, rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(fused.state_dict(), plain.state_dict())


def test_without_a_compiler_pytorchs_layers_serve(monkeypatch, tmp_path):
    monkeypatch.setattr(fused_pooling, "FEWEST_VALUES", 0)
    monkeypatch.setattr(fused_pooling, "compiler_works", fused_pooling.compiler_works.__wrapped__)
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()
    with torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",)}):
        output = Block(1, 2, "max")(torch.randn(2, 1, 4, 4))
    assert output.grad_fn.name() == "ReluBackward0"


def test_the_frozen_norm_is_a_batch_norm_in_evaluation():
    torch.manual_seed(0)
    norm, frozen = nn.BatchNorm2d(3).eval(), FrozenNorm(3)
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        tensor.data.uniform_(0.5, 2)
    frozen.load_state_dict(dict(norm.state_dict()))
    maps = torch.randn(2, 3, 4, 4, requires_grad=True)
    torch.testing.assert_close(frozen(maps), norm(maps))
    torch.testing.assert_close(
        *(torch.autograd.grad(f(maps).square().sum(), maps) for f in (frozen, norm))
    )
    assert frozen(maps.bfloat16()).dtype == torch.bfloat16
