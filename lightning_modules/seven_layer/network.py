"""The 7L-CNN: five convolutional layers and two linear ones."""

from itertools import pairwise

from torch import Tensor, nn

from ..fused_pooling import can_fuse, fused_pooling
from ..precision import OutputLayer
from .pooling import Pooling, RectifiedPooling, speeds

WIDTHS = (1, 2, 4, 4, 8)
"""Each block's channels as a multiple of the first's. Ours: the paper's figure is lost."""


class Block(nn.Sequential):
    """Convolution, batch norm, ReLU and pooling: (N, inputs, H, W) to (N, outputs, H/2, W/2)."""

    def __init__(self, inputs: int, outputs: int, pooling: Pooling) -> None:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        super().__init__(convolution, nn.BatchNorm2d(outputs), RectifiedPooling(pooling))

    def forward(self, input: Tensor) -> Tensor:
        convolution, norm, pooling = self
        activations = convolution(input)
        if pooling.kind in ("stochastic", "max") and can_fuse(activations, norm):
            drawn = pooling.kind == "stochastic"
            return fused_pooling(activations, norm, speeds(activations) if drawn else None)
        pooled: Tensor = pooling(norm(activations))
        return pooled


class SevenLayerNetwork(nn.Module):
    """(N, 1, pixels, pixels) to logits (N, 2) and features (N, 8 x width)."""

    def __init__(self, pixels: int, width: int, pooling: Pooling) -> None:
        super().__init__()
        channels = [1, *(width * multiple for multiple in WIDTHS)]
        blocks = [Block(inputs, outputs, pooling) for inputs, outputs in pairwise(channels)]
        hidden = nn.Linear(channels[-1] * (pixels // 2 ** len(WIDTHS)) ** 2, channels[-1])
        self.body = nn.Sequential(*blocks, nn.Flatten(), hidden, nn.ReLU())
        self.head = OutputLayer(channels[-1], 2)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(images - 0.5)
        return self.head(features), features
