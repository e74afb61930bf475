"""Grey slices for networks that were pretrained on colour pictures."""

from typing import Any, Self

import torch
from torch import Tensor, nn


class GreyInput(nn.Module):
    """(N, 1, H, W) from 0 to 1, to the three channels that a backbone expects."""

    scale: Tensor
    shift: Tensor

    def __init__(self, scale: Tensor, shift: Tensor) -> None:
        super().__init__()
        self.register_buffer("scale", scale)
        self.register_buffer("shift", shift)

    @classmethod
    def of(cls, backbone: Any) -> Self:
        """Scale as a timm backbone's training pictures were."""
        mean, spread = (torch.tensor(backbone.pretrained_cfg[key]) for key in ("mean", "std"))
        return cls(1 / spread, -mean / spread)

    def forward(self, images: Tensor) -> Tensor:
        channels_last = images.permute(0, 2, 3, 1) * self.scale + self.shift
        return channels_last.permute(0, 3, 1, 2)
