"""A backbone that is never trained, under a linear probe."""

import torch
from torch import Tensor, nn

from .backbones import make_backbone
from .grey_input import GreyInput


class FrozenBackbone(nn.Module):
    """(N, 1, H, W) from 0 to 1, to features (N, D). Random weights are the same every time."""

    def __init__(self, name: str, imagenet: bool, pixels: int | None = None) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            self.backbone = make_backbone(name, imagenet, pixels)
        self.input = GreyInput.of(self.backbone)
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.backbone(self.input(images))
        return features.float()
