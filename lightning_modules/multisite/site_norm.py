"""Separate batch normalisation (SBN): each site keeps its own statistics, scale and shift."""

from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

Sites = tuple[int, ...]
"""A batch is one equally long run of slices from each of these sites."""

Layer = TypeVar("Layer", bound=nn.Conv2d | nn.Linear)


class PerSite(nn.ModuleList):
    """Sends each site's run of a batch through that site's module. A lone module takes it all."""

    def forward(self, inputs: Tensor, sites: Sites) -> Tensor:
        if len(self) == 1:
            outputs: Tensor = self[0](inputs)
            return outputs
        runs = zip(sites, inputs.chunk(len(sites)), strict=True)
        return torch.cat([self[site](run) for site, run in runs])


class Normalised(nn.Module, Generic[Layer]):
    """A shared layer; a batch norm for each site, one for all, or none; then ReLU."""

    def __init__(self, layer: Layer, norms: int) -> None:
        super().__init__()
        norm = nn.BatchNorm2d if isinstance(layer, nn.Conv2d) else nn.BatchNorm1d
        self.layer = layer
        self.norms = PerSite([norm(len(layer.weight)) for _ in range(norms)] or [nn.Identity()])

    def forward(self, inputs: Tensor, sites: Sites) -> Tensor:
        return torch.relu_(self.norms(self.before_norm(inputs, sites), sites))

    def before_norm(self, inputs: Tensor, sites: Sites) -> Tensor:
        outputs: Tensor = self.layer(inputs)
        return outputs
