"""Batch norm, ReLU and a 2 x 2 pooling as two compiled kernels, for training on the CPU.

These take half the time of PyTorch's own layers, which are used wherever these do not apply.
"""

import logging
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

FEWEST_VALUES = 2**19
"""Smaller activations would not repay the seconds that compiling takes."""
OPTIONS: dict[str, Any] = {
    "compile_threads": 1,
    # Recompute and never store: left alone, the compiler writes out full-size intermediates.
    **{f"realize_{count}_threshold": 999 for count in ("reads", "acc_reads", "opcount")},
}


def can_fuse(activations: Tensor, norm: nn.Module) -> bool:
    """Return whether `fused_pooling` applies to (N, C, H, W) activations, and is worth it."""
    return (
        norm.training
        and isinstance(norm, nn.BatchNorm2d)
        and activations.is_cpu
        and activations.numel() >= FEWEST_VALUES
        and not any(side % 2 for side in activations.shape[2:])
        and compiler_works()
    )


def fused_pooling(activations: Tensor, norm: Any, speeds: Tensor | None = None) -> Tensor:
    """Normalise and rectify, then keep of each window the value whose `speeds` multiple is largest.

    Without `speeds` that is max pooling. The norm's running statistics are updated.
    """
    speeds = None if speeds is None else _windows(speeds)
    pooled, mean, variance = _Fused.apply(
        _windows(activations), norm.weight, norm.bias, norm.eps, speeds
    )
    count = activations.numel() // len(mean)
    norm.running_mean.lerp_(mean, norm.momentum)
    norm.running_var.lerp_(variance * count / (count - 1), norm.momentum)
    norm.num_batches_tracked += 1
    return torch.permute(pooled, (0, 3, 1, 2))


def _windows(maps: Tensor) -> Tensor:
    """View (N, C, H, W) as (N, H/2, 2, W/2, 2, C), which is how channels-last memory lies."""
    return torch.unflatten(torch.unflatten(maps.permute(0, 2, 3, 1), 2, (-1, 2)), 1, (-1, 2))


class _Fused(torch.autograd.Function):
    """The gradient is written out: the one that the compiler derives is slower than no kernel."""

    @staticmethod
    def forward(
        ctx: Any, windows: Tensor, weight: Tensor, bias: Tensor, eps: float, speeds: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        windows, weight, bias = windows.detach(), weight.detach(), bias.detach()
        pooled, *won, mean, variance = _compiled(_forward)(windows, weight, bias, eps, speeds)
        ctx.save_for_backward(windows, weight, pooled, *won, mean, (variance + eps).rsqrt())
        ctx.mark_non_differentiable(mean, variance)
        return pooled, mean, variance

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, *_: Tensor) -> Any:
        saved = (tensor.detach() for tensor in ctx.saved_tensors)
        return *_compiled(_backward)(gradient.contiguous(), *saved), None, None


def _forward(
    windows: Tensor, weight: Tensor, bias: Tensor, eps: float, speeds: Tensor | None
) -> tuple[Tensor, ...]:
    """Return the output, each winner's input and its place 0 to 3, and the batch's statistics."""
    inputs = windows.float()
    rows = inputs.flatten(3, 4).flatten(0, 2)
    count = rows[..., 0].numel()
    mean = _channel_sums(rows) / count
    variance = (_channel_sums(rows * rows) / count - mean * mean).relu()
    scale = weight * (variance + eps).rsqrt()
    shift = bias - mean * scale
    values = _corners(inputs)
    ranks = [value * scale + shift for value in values]
    if speeds is not None:
        ranks = [rank * speed for rank, speed in zip(ranks, _corners(speeds), strict=True)]
    upper, lower = ranks[1] > ranks[0], ranks[3] > ranks[2]
    down = torch.where(lower, ranks[3], ranks[2]) > torch.where(upper, ranks[1], ranks[0])

    def winning(*corners: Any) -> Tensor:
        first, second, third, fourth = corners
        return torch.where(
            down, torch.where(lower, fourth, third), torch.where(upper, second, first)
        )

    winner, place = winning(*values), winning(0.0, 1.0, 2.0, 3.0)
    pooled = (winner * scale + shift).relu()
    return *(each.to(windows.dtype) for each in (pooled, winner, place)), mean, variance


def _backward(
    gradient: Tensor,
    windows: Tensor,
    weight: Tensor,
    pooled: Tensor,
    winner: Tensor,
    place: Tensor,
    mean: Tensor,
    precision: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the gradients of the windows, the weight and the bias. `precision` is 1 / SD."""
    gradient = torch.where(pooled > 0, gradient.float(), 0)
    # Only winners have a gradient, so batch norm's two sums need only a quarter of the values.
    of_bias = _channel_sums(gradient.flatten(0, 1))
    of_weight = _channel_sums((gradient * (winner - mean)).flatten(0, 1)) * precision
    share = 1 / windows[..., 0].numel()
    won = place.float()[:, :, None, :, None] == torch.arange(4.0).view(2, 1, 2, 1)
    direct = torch.where(won, gradient[:, :, None, :, None], 0)
    through_statistics = (of_bias + (windows.float() - mean) * precision * of_weight) * share
    of_windows = (direct - through_statistics) * weight * precision
    return of_windows.to(windows.dtype), of_weight, of_bias


def _corners(windows: Tensor) -> list[Tensor]:
    return [windows[:, :, row, :, column] for row in (0, 1) for column in (0, 1)]


def _channel_sums(rows: Tensor) -> Tensor:
    """Sum (rows, columns, C) a row at a time, so that memory is read once and in order."""
    return rows.sum(1).sum(0)


@cache
def _compiled(kernel: Any) -> Any:
    """Compile anew for each shape: one kernel for all shapes is slower than none."""
    compiled = torch.compile(kernel, dynamic=False, options=OPTIONS)
    return torch._dynamo.config.patch(recompile_limit=256)(compiled)


@cache
def compiler_works() -> bool:
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    try:
        _compiled(_channel_sums)(torch.ones(2, 2, 2))
    except RuntimeError:  # No C++ compiler, no Python headers, or nowhere to write.
        return False
    return True
