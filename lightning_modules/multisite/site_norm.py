"""Separate batch normalisation (SBN): each site keeps its own statistics, scale and shift."""

import operator
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..fused_pooling import can_fuse, fused_pooling

Sites = tuple[int, ...]
"""A batch is one equally long run of slices from each of these sites."""

Layer = TypeVar("Layer", bound=nn.Conv2d | nn.Linear)


class PerSite(nn.ModuleList):
    """Sends each site's run of a batch through that site's module. A lone module takes it all."""

    def forward(
        self, inputs: Tensor, sites: Sites, use: Callable[[Any, Tensor], Tensor] = operator.call
    ) -> Tensor:
        if len(self) == 1:
            return use(self[0], inputs)
        runs = zip(sites, inputs.chunk(len(sites)), strict=True)
        return torch.cat([use(self[site], run) for site, run in runs])


class Normalised(nn.Module, Generic[Layer]):
    """A shared layer; a batch norm for each site, one for all, or none; then ReLU."""

    def __init__(self, layer: Layer, norms: int) -> None:
        super().__init__()
        norm = nn.BatchNorm2d if isinstance(layer, nn.Conv2d) else nn.BatchNorm1d
        self.layer = layer
        self.norms = PerSite([norm(len(layer.weight)) for _ in range(norms)] or [nn.Identity()])

    def forward(self, inputs: Tensor, sites: Sites, pool: bool = False) -> Tensor:
        """With `pool`, end in 2 x 2 max pooling."""
        use = _pooled if pool else _rectified
        outputs: Tensor = self.norms(self.before_norm(inputs, sites), sites, use)
        return outputs

    def before_norm(self, inputs: Tensor, sites: Sites) -> Tensor:
        outputs: Tensor = self.layer(inputs)
        return outputs


def _rectified(norm: nn.Module, activations: Tensor) -> Tensor:
    return torch.relu(norm(activations))


def _pooled(norm: nn.Module, activations: Tensor) -> Tensor:
    if can_fuse(activations, norm):
        return fused_pooling(activations, norm)
    return F.max_pool2d(norm(activations), 2).relu()
