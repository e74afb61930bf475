"""RoIAlign as one matrix product.

Bilinear sampling is linear in the features and separable in x and y, so a region's output is a
weight matrix times the feature map. That runs at the matrix-multiply rate on any device, and its
gradient, unlike that of torchvision's kernel, is the same on every run on CUDA.
"""

import torch
from torch import Tensor

SAMPLES = 2
"""Along each side of a bin."""


def roi_align(features: Tensor, boxes: list[Tensor], size: int, stride: int) -> Tensor:
    """Pool (N, C, H, W) under each image's (K, 4) boxes in pixels into (all K, C, size, size)."""
    _, channels, height, width = features.shape
    pooled = []
    for image, corners in zip(features, boxes, strict=True):
        left, top, right, bottom = (corners / stride - 0.5).unbind(1)
        down = _bin_weights(top, bottom, size, height).to(image.dtype)
        across = _bin_weights(left, right, size, width).to(image.dtype)
        weights = down[:, :, None, :, None] * across[:, None, :, None, :]
        pooled.append(weights.reshape(-1, height * width) @ image.flatten(1).T)
    return torch.cat(pooled).view(-1, size, size, channels).permute(0, 3, 1, 2)


def _bin_weights(start: Tensor, end: Tensor, bins: int, cells: int) -> Tensor:
    """Return (K, bins, cells): each cell's share in each bin along one axis."""
    steps = (torch.arange(bins * SAMPLES, device=start.device) + 0.5) / (bins * SAMPLES)
    places = (start[:, None] + steps * (end - start)[:, None]).clamp(0, cells - 1)
    distances = (places[:, :, None] - torch.arange(cells, device=start.device)).abs()
    return torch.unflatten(torch.relu(1 - distances), 1, (bins, SAMPLES)).mean(2)
