import pytest
import torch

from covbench.lightning_modules.seven_layer.pooling import RectifiedPooling

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def tiled(window, dtype=torch.float32, device="cpu"):
    activations = torch.tensor(window, dtype=dtype, device=device).view(2, 2).repeat(8, 8, 32, 32)
    return activations.contiguous(memory_format=torch.channels_last).requires_grad_()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("window", [[1, 2, 3, 4], [5, 0, -3, 1], [0.125, 8, 0.5, 2]])
def test_positions_are_drawn_in_proportion_to_their_activation(window, dtype, device):
    torch.manual_seed(0)
    drawn = RectifiedPooling("stochastic")(tiled(window, dtype, device))
    total = sum(max(a, 0) for a in window)
    for activation in window:
        frequency = (drawn == activation).float().mean().item()
        assert frequency == pytest.approx(max(activation, 0) / total, abs=0.008)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("size", [8, 7])
def test_the_gradient_goes_to_the_drawn_position_alone(size, layout, device):
    torch.manual_seed(0)
    activations = torch.randn(3, 5, size, size, device=device).contiguous(memory_format=layout)
    drawn = RectifiedPooling("stochastic")(activations.requires_grad_())
    upstream = torch.randn_like(drawn)
    drawn.backward(upstream)

    def spread(pooled):
        doubled = pooled.repeat_interleave(2, 2).repeat_interleave(2, 3)
        return torch.nn.functional.pad(doubled, (0, size % 2, 0, size % 2))

    assert torch.equal(activations.grad, spread(upstream) * (spread(drawn) == activations))


def test_draws_are_independent_between_images_channels_places_and_steps():
    torch.manual_seed(0)
    pool, activations = RectifiedPooling("stochastic"), tiled([1, 1.001, 1.002, 1.003])
    drawn = pool(activations)
    for other in (*(drawn.roll(1, axis) for axis in range(4)), pool(activations)):
        assert (drawn == other).float().mean().item() == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("stochastic", 26 / 8), ("max", 4), ("average", 2), ("l2", (26 / 4) ** 0.5)],
)
def test_values_at_test_time(kind, expected):
    pooled = RectifiedPooling(kind).eval()(tiled([1, -2, 3, 4]))
    assert torch.allclose(pooled, torch.tensor(float(expected)))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("kind", ["stochastic", "max", "average", "l2"])
def test_a_dead_window_gives_zero_and_no_gradient(kind, training):
    activations = tiled([0, -1, 0, -2])
    pooled = RectifiedPooling(kind).train(training)(activations)
    pooled.sum().backward()
    assert pooled.abs().max() < 1e-5
    assert not activations.grad.any()
