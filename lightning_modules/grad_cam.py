"""Grad-CAM (Selvaraju et al., 2017) for any network, whatever its layers are called.

Each activation is weighted by its own gradient, not by its channel's mean (HiResCAM; Draelos and
Carin, 2020). Before global average pooling the two are the same. Elsewhere, as in the seven-layer
CNN and COVID-Net, the mean cancels out and the map points at lesions no more than chance does.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SIDE = 7
"""A feature map needs this many cells a side to say where; a ResNet's last has, at 224 px."""
SMALL_PIXELS, SMALL_SIDE = 128, 12
"""On smaller slices a late cell sees most of the chest, so an earlier map is read."""
MOST_EXTRA_TOKENS = 8
"""Class and register tokens, which stand before a ViT's patches."""


def grad_cam(network: nn.Module, images: Tensor) -> Tensor | None:
    """Return (N, H, W) from 0 up: where the evidence for a network's (N,) logits lies.

    It is read from the last feature maps or token grids on each way to the output. Without any,
    there is None.
    """
    images, outputs = images.detach().requires_grad_(), []
    with ExitStack() as hooks, torch.enable_grad():
        for layer in network.modules():
            hooks.enter_context(layer.register_forward_hook(lambda *c: outputs.append(c[-1])))
        total = network(images.clone()).sum()  # A network may scale its input in place.
    grids = [(each, grid) for each in outputs if (grid := _grid(each, len(images))) is not None]
    wanted = SMALL_SIDE if images.shape[-1] < SMALL_PIXELS else SIDE
    side = min(wanted, max((grid.shape[-1] for _, grid in grids), default=0))
    maps = {each.grad_fn: each for each, grid in grids if grid.shape[-1] >= side}
    while last := list(_last(total.grad_fn, maps)):
        gradients = torch.autograd.grad(total, last, retain_graph=True)
        pairs: Any = [
            [_grid(each, len(images)) for each in pair]
            for pair in zip(last, gradients, strict=True)
        ]
        # After a ViT's last attention only the class token counts, so its patches say nothing.
        silent = [each for each, pair in zip(last, pairs, strict=True) if not pair[1].any()]
        if not silent:
            heat = torch.stack([_weighted(a, g, images.shape[-2:]) for a, g in pairs])
            return heat.sum(0).relu()
        for each in silent:
            del maps[each.grad_fn]
    return None


def _weighted(activations: Tensor, gradients: Tensor, size: torch.Size) -> Tensor:
    heat = (gradients * activations.detach()).sum(1, keepdim=True)
    enlarged: Tensor = F.interpolate(heat, size, mode="bilinear")
    return enlarged[:, 0]


def _grid(output: object, count: int) -> Tensor | None:
    """Return a layer's output as (N, C, side, side), if it is a feature map or a ViT's tokens."""
    if not isinstance(output, Tensor) or output.ndim not in (3, 4) or len(output) != count:
        return None
    if output.ndim == 3:
        side = math.isqrt(output.shape[1])
        if side < 2 or output.shape[1] - side**2 > MOST_EXTRA_TOKENS:
            return None
        grid = output[:, -(side**2) :].mT.unflatten(2, (side, side))
    else:
        grid = output if output.shape[2] == output.shape[3] else output.permute(0, 3, 1, 2)
    # With three channels or fewer it is still the picture.
    is_map: bool = grid.shape[1] > 3 and grid.shape[2] == grid.shape[3]
    return grid if is_map else None


def _last(end: Any, maps: dict[Any, Tensor]) -> Iterator[Tensor]:
    """Walk autograd's graph backwards, and stop at each map."""
    pending, seen = [end], {None}
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if node in maps:
                yield maps[node]
            else:
                pending += [earlier for earlier, _ in node.next_functions]
