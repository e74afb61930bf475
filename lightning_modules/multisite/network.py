"""COVID-Net, redesigned or without its norms. Shapes are for 224 px and the paper's width of 64."""

from functools import reduce
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..precision import OutputLayer
from .adapters import ADAPTED, Adapter
from .site_norm import Normalised, Sites

BLOCKS = (3, 4, 6, 3)


class Outputs(NamedTuple):
    """What the network makes of N slices."""

    logits: Tensor
    """(N, 2)."""
    embedding: Tensor
    """(N, 8192)."""


class GreyStem(nn.Conv2d):
    """The published three-channel stem. On three equal channels it is one convolution."""

    def __init__(self, width: int) -> None:
        super().__init__(3, width, 7, stride=2, padding=3)
        self.in_channels = 1

    def forward(self, input: Tensor) -> Tensor:
        weight = self.weight.sum(1, keepdim=True).to(memory_format=torch.channels_last)
        return F.conv2d(input, weight, self.bias, self.stride, self.padding)


class PEPX(nn.Sequential):
    """Projection, expansion, depthwise convolution, projection, extension; no activations."""

    def __init__(self, inputs: int, outputs: int) -> None:
        narrow, wide = inputs // 2, 3 * inputs // 4
        super().__init__(
            nn.Conv2d(inputs, narrow, 1),
            nn.Conv2d(narrow, wide, 1),
            nn.Conv2d(wide, wide, 3, padding=1, groups=wide),
            nn.Conv2d(wide, narrow, 1),
            nn.Conv2d(narrow, outputs, 1),
        )

    def forward(self, input: Tensor) -> Tensor:
        project, expand, depthwise, reproject, extend = self
        return _pointwise_pair(
            depthwise(_pointwise_pair(input, project, expand)), reproject, extend
        )


def _pointwise_pair(maps: Tensor, first: Any, second: Any) -> Tensor:
    """Apply two 1 x 1 convolutions as matrix products; as a single one where that is less work."""
    places = maps.permute(0, 2, 3, 1)
    inner, outer = first.weight.flatten(1), second.weight.flatten(1)
    count, (middle, inputs), outputs = places.shape[:3].numel(), inner.shape, len(outer)
    if first.training and inputs * outputs * (count + middle) < count * middle * (inputs + outputs):
        places = F.linear(places, outer @ inner, F.linear(first.bias, outer, second.bias))
    else:
        places = F.linear(F.linear(places, inner, first.bias), outer, second.bias)
    return places.permute(0, 3, 1, 2)


class Stage(nn.Module):
    """One layer of the upper branch, and the densely joined PEPX blocks below it."""

    def __init__(self, upper: Normalised[nn.Conv2d], blocks: int, pool: bool) -> None:
        super().__init__()
        inputs, outputs = upper.layer.in_channels, upper.layer.out_channels
        self.upper = upper
        self.blocks = nn.ModuleList(PEPX(outputs if n else inputs, outputs) for n in range(blocks))
        self.pool = pool

    def forward(
        self, parts: list[Tensor], total: Tensor, sites: Sites
    ) -> tuple[list[Tensor], Tensor]:
        """Take the last stage's upper layer and blocks with their sum, and return this one's."""
        total = self.upper(total, sites, self.pool)
        entry = reduce(torch.add, [F.max_pool2d(part, 2) for part in parts] if self.pool else parts)
        parts = [total]
        for number, block in enumerate(self.blocks):
            parts.append(block(total if number else entry))
            total = total + parts[-1]
        return parts, total


class CovidNet(nn.Module):
    """(N, 1, 224, 224) through 256 x 56², 512 x 28², 1024 x 14² and 2048 x 7² to `Outputs`."""

    def __init__(self, width: int, norms: int, adapter: Adapter) -> None:
        super().__init__()
        widths = [width, 4 * width, 8 * width, 16 * width, 32 * width]
        self.embedding_size = 4 * widths[-1]
        wrap = ADAPTED[adapter]
        self.stem = wrap(GreyStem(width), norms)
        self.stages = nn.ModuleList(
            Stage(wrap(nn.Conv2d(widths[n], widths[n + 1], 1), norms), blocks, pool=n > 0)
            for n, blocks in enumerate(BLOCKS)
        )
        self.hidden = Perceptron(self.embedding_size, 16 * width, 4 * width, norms)
        self.head = OutputLayer(4 * width, 2)
        if not norms:
            self.apply(_glorot)

    def forward(self, images: Tensor, sites: Sites) -> Outputs:
        total = self.stem((images - 0.5) * 4, sites, pool=True)
        parts = [total]
        for stage in self.stages:
            parts, total = stage(parts, total, sites)
        embedding = _quadrant_means(parts[-1]).flatten(1)
        return Outputs(self.head(self.hidden(embedding, sites)), embedding)


class Perceptron(nn.Module):
    """Two normalised linear layers: the classifier's hidden part, or the projection H."""

    def __init__(self, inputs: int, hidden: int, outputs: int, norms: int) -> None:
        super().__init__()
        self.first = Normalised(nn.Linear(inputs, hidden), norms)
        self.second = Normalised(nn.Linear(hidden, outputs), norms)

    def forward(self, inputs: Tensor, sites: Sites) -> Tensor:
        outputs: Tensor = self.second(self.first(inputs, sites), sites)
        return outputs


def _glorot(layer: nn.Module) -> None:
    """Keep the input's scale. PyTorch's own start shrinks it at each layer, which needs norms."""
    if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)


def _quadrant_means(features: Tensor) -> Tensor:
    """Average-pool to 2 x 2. Unlike adaptive pooling, this has a repeatable gradient on CUDA."""
    size = features.shape[-1]
    if size == 1:
        return features.expand(-1, -1, 2, 2)
    return F.avg_pool2d(features, (size + 1) // 2, stride=size // 2)
