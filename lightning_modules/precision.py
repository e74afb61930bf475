"""The few places where bf16 is too coarse: it puts boxes on a 2 px grid and ties scores."""

import torch
from torch import Tensor, nn


def full_precision(like: Tensor) -> torch.autocast:
    """Suspend mixed precision on the device of `like`."""
    return torch.autocast("cuda" if like.is_cuda else "cpu", enabled=False)


class OutputLayer(nn.Linear):
    """A linear layer that computes in its weights' precision, also under autocast."""

    def forward(self, input: Tensor) -> Tensor:
        with full_precision(input):
            return super().forward(input.to(self.weight.dtype))
