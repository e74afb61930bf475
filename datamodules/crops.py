"""Random crops and flips of a whole batch, drawn separately for each image."""

import numpy as np
import torch
from torch import Tensor


def crop_and_flip(images: Tensor, size: int, random: np.random.Generator, *, down: bool) -> Tensor:
    """Cut (N, 1, size, size) from (N, 1, H, W), flipping half across and, if asked, half down."""
    count = len(images)

    def lines(length: int, flip: bool) -> Tensor:
        start = random.integers(length - size + 1, size=(count, 1))
        flipped = flip & (random.random((count, 1)) < 0.5)
        kept = start + np.where(flipped, np.arange(size)[::-1], np.arange(size))
        return torch.from_numpy(kept).to(images.device, non_blocking=True)

    rows, columns = lines(images.shape[2], down), lines(images.shape[3], True)
    images = images.gather(2, rows.view(count, 1, size, 1).expand(-1, -1, -1, images.shape[3]))
    return images.gather(3, columns.view(count, 1, 1, size).expand(-1, -1, size, -1))
