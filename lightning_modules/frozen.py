"""Backbones that are never trained, for the probes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from .backbones import make_backbone
from .grey_input import GreyInput
from .weights import timm_backbone


class FrozenBackbone(nn.Module):
    """(N, 1, H, W) from 0 to 1, to features (N, D). Random weights are the same every time."""

    def __init__(self, name: str, imagenet: bool, pixels: int | None = None) -> None:
        super().__init__()
        with _seeded():
            self.backbone = make_backbone(name, imagenet, pixels)
        self.input = GreyInput.of(self.backbone)
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.backbone(self.input(images))
        return features.float()


class FrozenStages(nn.Module):
    """As above, to each channel's mean and maximum in the last three stages of each backbone."""

    def __init__(self, names: Sequence[str], imagenet: bool, pixels: int) -> None:
        super().__init__()
        with _seeded():
            backbones = [
                timm_backbone(name, imagenet, pixels, features_only=True, out_indices=(-3, -2, -1))
                for name in names
            ]
        self.width = 2 * sum(sum(each.feature_info.channels()) for each in backbones)
        self.backbones = nn.ModuleList(nn.Sequential(GreyInput.of(b), b) for b in backbones)
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        stages = [maps.float() for backbone in self.backbones for maps in backbone(images)]
        return torch.cat(
            [pool(maps, (2, 3)) for maps in stages for pool in (torch.mean, torch.amax)], 1
        )


@contextmanager
def _seeded() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
