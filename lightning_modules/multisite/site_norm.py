"""Separate batch normalisation (SBN): each site keeps its own statistics, scale and shift."""

import torch
from torch import Tensor, nn

Sites = tuple[int, ...]
"""A batch is one equally long run of slices from each of these sites."""


class Normalised(nn.Module):
    """A shared convolution or linear layer, one batch norm for each site, then ReLU."""

    def __init__(self, layer: nn.Conv2d | nn.Linear, sites: int) -> None:
        super().__init__()
        norm = nn.BatchNorm2d if isinstance(layer, nn.Conv2d) else nn.BatchNorm1d
        self.layer = layer
        self.norms = nn.ModuleList(norm(len(layer.weight)) for _ in range(sites))

    def forward(self, inputs: Tensor, sites: Sites) -> Tensor:
        outputs = self.layer(inputs)
        if len(self.norms) == 1:
            return torch.relu_(self.norms[0](outputs))
        runs = zip(sites, outputs.chunk(len(sites)), strict=True)
        return torch.cat([self.norms[site](run) for site, run in runs]).relu_()
