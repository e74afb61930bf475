"""The paper's four ways to rectify and pool 2 x 2 windows: (N, C, H, W) to (N, C, H/2, W/2)."""

from functools import lru_cache
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Pooling = Literal["stochastic", "max", "average", "l2"]

TINY = 1e-12
BANK_OFFSETS = 2**20
BANK_STRIDE = 4099
"""How far along the bank each next image of a batch starts. A prime, so that no rows align."""


class RectifiedPooling(nn.Module):
    """ReLU, then pooling. Where the two commute ReLU comes last, on a quarter of the values."""

    def __init__(self, kind: Pooling) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, activations: Tensor) -> Tensor:
        match self.kind:
            case "max":
                return F.max_pool2d(activations, 2).relu()
            case "average":
                return F.avg_pool2d(activations.relu(), 2)
            case "l2":
                return F.avg_pool2d(activations.relu().square(), 2).clamp(min=TINY).sqrt()
            case "stochastic" if self.training:
                drawn: Tensor = _StochasticPooling.apply(activations)
                return drawn.relu()
            case _:
                # The expected value of a draw, sum(a^2) / sum(a) (Zeiler and Fergus, 2013).
                a = activations.relu()
                return F.avg_pool2d(a.square(), 2) / F.avg_pool2d(a, 2).clamp(min=TINY)


class _StochasticPooling(torch.autograd.Function):
    """Draws position i of each window with probability a_i / sum(a), as a race.

    With independent exponential E_i, the largest a_i / E_i is at i with just that probability.
    So one pass of the max-pooling kernel draws every window and saves the index that the backward
    pass needs, on any device and with nothing to compile.
    """

    @staticmethod
    def forward(ctx: Any, activations: Tensor) -> Tensor:
        _, winners = F.max_pool2d(activations * speeds(activations), 2, return_indices=True)
        ctx.save_for_backward(activations, winners)
        # Gathered as (N, positions, C), which is how channels-last memory lies.
        drawn = activations.flatten(2).mT.gather(1, winners.flatten(2).mT)
        return torch.unflatten(drawn, 1, winners.shape[2:]).permute(0, 3, 1, 2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        activations, winners = ctx.saved_tensors
        return torch.ops.aten.max_pool2d_with_indices_backward(
            gradient, activations, [2, 2], [2, 2], [0, 0], [1, 1], False, winners
        )


def speeds(like: Tensor) -> Tensor:
    """Return 1 / E for each activation: a randomly placed view of a bank, so one draw in all."""
    count, channels, _, width = like.shape
    bank = _bank(BANK_OFFSETS + BANK_STRIDE * count + like[0].numel(), like.dtype, like.device)
    start = int(torch.randint(BANK_OFFSETS, ()))
    return bank.as_strided(like.shape, (BANK_STRIDE, 1, width * channels, channels), start)


@lru_cache(maxsize=8)
def _bank(length: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    exponential = torch.empty(length).exponential_(generator=torch.Generator().manual_seed(length))
    return exponential.clamp_(min=TINY).reciprocal_().to(device, dtype)
