"""What DataModules hand to LightningModules."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

UNSEEN_SITE = -1
"""Stands for a site that was not among the training slices."""


class SliceBatch(NamedTuple):
    """Slices with a label each."""

    images: Tensor
    """(N, 1, H, W), from 0 to 1."""
    labels: Tensor
    """(N,), 1 for COVID-19."""
    sites: tuple[int, ...] = (0,)
    """The batch is one equally long run of slices from each of these sites, in this order."""


class TransferBatch(NamedTuple):
    """Source slices with their lesions, and target slices to adapt to."""

    images: Tensor
    """(N, 1, H, W), from 0 to 1."""
    boxes: list[Tensor]
    """For each image (lesions, 4): left, top, right and bottom in pixels."""
    target: Tensor
    """(M, 1, H, W); M is 0 when there is nothing to adapt to."""
    target_boxes: Sequence[Tensor] = ()
    """Empty, except for few-shot adaptation."""
