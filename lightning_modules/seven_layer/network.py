"""The 7L-CNN: five convolutional layers and two linear ones."""

from itertools import pairwise

from torch import Tensor, nn

from ..precision import OutputLayer
from .pooling import Pooling, RectifiedPooling

WIDTHS = (1, 2, 4, 4, 8)
"""Each block's channels as a multiple of the first's. Ours: the paper's figure is lost."""


class SevenLayerNetwork(nn.Module):
    """(N, 1, pixels, pixels) to logits (N, 2) and features (N, 8 x width)."""

    def __init__(self, pixels: int, width: int, pooling: Pooling) -> None:
        super().__init__()
        channels = [1, *(width * multiple for multiple in WIDTHS)]
        blocks = [
            nn.Sequential(
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                RectifiedPooling(pooling),
            )
            for inputs, outputs in pairwise(channels)
        ]
        hidden = nn.Linear(channels[-1] * (pixels // 2 ** len(WIDTHS)) ** 2, channels[-1])
        self.body = nn.Sequential(*blocks, nn.Flatten(), hidden, nn.ReLU())
        self.head = OutputLayer(channels[-1], 2)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(images - 0.5)
        return self.head(features), features
