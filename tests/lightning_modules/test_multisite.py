import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from covbench.datamodules.batches import UNSEEN_SITE, SliceBatch
from covbench.lightning_modules import MultiSiteCovidNet, MultiSiteSettings
from covbench.lightning_modules.multisite.adapters import ParallelAdapted, SeriesAdapted
from covbench.lightning_modules.multisite.contrastive import contrastive_loss
from covbench.lightning_modules.multisite.network import GreyStem, _quadrant_means
from covbench.lightning_modules.multisite.private_heads import knowledge_transfer_loss


def small(sites=3, **settings):
    torch.manual_seed(0)
    return MultiSiteCovidNet(MultiSiteSettings(width=2, **settings), sites)


def test_the_full_network_has_the_published_size():
    with torch.device("meta"):
        module = MultiSiteCovidNet(MultiSiteSettings(), sites=2)
        logits, embedding = module(torch.empty(4, 1, 224, 224), (0, 1))
    assert sum(parameter.numel() for parameter in module.parameters()) == 48_688_018
    assert (logits.shape, embedding.shape) == ((4, 2), (4, 8192))


@given(st.lists(st.integers(0, 1), min_size=2, max_size=9), st.sampled_from([0.05, 1]))
def test_contrastive_loss_equals_a_double_loop(labels, temperature):
    points = torch.randn(len(labels), 5, generator=torch.Generator().manual_seed(0))

    def attraction(m, n):
        return math.exp(torch.cosine_similarity(points[m], points[n], dim=0) / temperature)

    costs = []
    for m, label in enumerate(labels):
        others = sum(attraction(m, k) for k, other in enumerate(labels) if other != label)
        for n, partner in enumerate(labels):
            if n != m and partner == label:
                costs.append(-math.log(attraction(m, n) / (attraction(m, n) + others)))

    tracked = points.clone().requires_grad_()
    loss = contrastive_loss(tracked, torch.tensor(labels), temperature)
    loss.backward()
    assert loss.item() == pytest.approx(sum(costs) / max(len(costs), 1), abs=1e-4)
    assert tracked.grad.isfinite().all()


@pytest.mark.parametrize(
    ("separate", "isolated"), [("networks", True), ("norms", True), ("nothing", False)]
)
def test_a_sites_outputs_ignore_other_sites_slices_unless_joint(separate, isolated):
    module, images = small(separate=separate), torch.rand(12, 1, 32, 32)
    before = module(images, (0, 1, 2)).logits[:4]
    images[4:] *= 0.2
    assert torch.allclose(module(images, (0, 1, 2)).logits[:4], before) == isolated


def test_a_batch_updates_only_its_own_sites_statistics():
    module = small()
    module(torch.rand(4, 1, 32, 32), (1,))
    assert [bool(n.running_mean.any()) for n in module.networks[0].stem.norms] == [
        False,
        True,
        False,
    ]


def test_single_gives_each_network_the_gradient_of_its_site_alone():
    module = small(sites=2, separate="networks", contrastive_weight=0)
    images, labels = torch.rand(8, 1, 32, 32), torch.tensor([0, 1] * 4)
    network = module.networks[1]
    together = module.loss(SliceBatch(images, labels, (0, 1)))
    alone = F.cross_entropy(network(images[4:], (0,)).logits, labels[4:])
    gradients = [torch.autograd.grad(loss, network.head.weight)[0] for loss in (together, alone)]
    torch.testing.assert_close(*gradients)


def test_an_unseen_site_gets_the_mean_of_the_known_ones():
    module, images = small(), torch.rand(6, 1, 32, 32)
    module(images, (0, 1, 2))
    known = [module.eval()(images, (site,)).logits for site in range(3)]
    torch.testing.assert_close(module(images, (UNSEEN_SITE,)).logits, sum(known) / 3)


def test_the_grey_stem_equals_three_equal_channels():
    stem, images = GreyStem(4), torch.rand(2, 1, 16, 16)
    expected = torch.nn.Conv2d.forward(stem, images.expand(-1, 3, -1, -1))
    torch.testing.assert_close(stem(images), expected)


@pytest.mark.parametrize("size", range(1, 9))
def test_quadrant_means_are_adaptive_pooling(size):
    features = torch.rand(2, 3, size, size)
    expected = F.adaptive_avg_pool2d(features, 2)
    torch.testing.assert_close(_quadrant_means(features), expected)


def test_the_input_reaches_the_originals_outputs_before_any_training():
    torch.manual_seed(0)
    module = MultiSiteCovidNet(MultiSiteSettings(width=4, separate="nothing", batch_norm=False))
    logits = module(torch.rand(8, 1, 32, 32), (0,)).logits
    assert logits.std(0).mean() > 3e-4  # From PyTorch's own start it is about 1e-5.


def test_the_original_is_the_redesign_without_norms_but_with_its_relus():
    original, redesign = (
        small(separate="nothing", batch_norm=on, contrastive_weight=0) for on in (False, True)
    )
    kept = {name: value for name, value in redesign.state_dict().items() if "norms" not in name}
    original.load_state_dict(kept)
    stem, images = original.networks[0].stem, torch.randn(2, 1, 32, 32)
    torch.testing.assert_close(stem(images, (0,)), stem.layer(images).relu())


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ({"adapter": "series"}, "adapters"),
        ({"adapter": "parallel"}, "adapters"),
        ({"private_heads": True}, "private_heads"),
    ],
)
def test_an_adapter_or_private_head_learns_from_its_own_site_only(settings, part):
    module = small(contrastive_weight=0, **settings)
    module.loss(SliceBatch(torch.rand(8, 1, 32, 32), torch.tensor([0, 1] * 4), (2, 0))).backward()
    owners = [child for name, child in module.named_modules() if name.endswith(part)]
    assert len(owners) == (5 if part == "adapters" else 1)
    for owner in owners:
        taught = [any(p.grad is not None and p.grad.any() for p in o.parameters()) for o in owner]
        assert taught == [True, False, True]


@pytest.mark.parametrize("kind", [SeriesAdapted, ParallelAdapted])
def test_adapters_follow_their_equations(kind):
    torch.manual_seed(0)
    adapted, inputs = kind(torch.nn.Conv2d(3, 4, 7, 2, 3), norms=2), torch.randn(6, 3, 9, 9)
    matrices = [torch.nn.init.normal_(p) for p in adapted.adapters.parameters() if p.ndim == 4]

    def whiten(values):
        return F.batch_norm(values, None, None, training=True)

    def expected(x, matrix):
        y = adapted.layer(x)
        read = whiten(y) if kind is SeriesAdapted else x[..., ::2, ::2]
        return whiten(y + torch.einsum("oi,nihw->nohw", matrix[..., 0, 0], read)).relu()

    both = torch.cat([expected(inputs[:3], matrices[1]), expected(inputs[3:], matrices[0])])
    torch.testing.assert_close(adapted(inputs, (1, 0)), both)


def test_in_ms_net_the_private_head_teaches_the_shared_one_and_not_the_reverse():
    shared, private = (torch.randn(5, 2, requires_grad=True) for _ in range(2))
    labels = torch.tensor([0, 1, 1, 0, 1])
    knowledge_transfer_loss(shared, private, labels).backward()
    # The gradient of a cross-entropy is the prediction less its target.
    truth, teacher = F.one_hot(labels), private.softmax(1)
    torch.testing.assert_close(5 * private.grad, teacher - truth)
    torch.testing.assert_close(5 * shared.grad, shared.softmax(1) - (truth + teacher) / 2)


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_norm": False},
        {"separate": "nothing", "adapter": "series"},
        {"separate": "networks", "private_heads": True},
    ],
)
def test_parts_that_contradict_each_other_are_refused(settings):
    with pytest.raises(ValueError, match="separate=norms"):
        MultiSiteSettings(**settings)
