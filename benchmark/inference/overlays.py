"""A slice with what a model saw in it: Grad-CAM for a classifier, boxes for a detector."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...datamodules.cache import Pixels
from ...datamodules.held import HeldCohort
from ...lightning_modules.grad_cam import grad_cam
from ..methods.base import Method
from .networks import SliceNetwork, slice_network

Heat = NDArray[np.float32]

BATCH_PIXELS = 2**17
"""Fewer than for scoring, as every layer's output is kept for the gradient."""
OPACITY = 0.6


def heat_maps(method: Method[Any], slices: HeldCohort) -> Iterator[tuple[int, Heat]]:
    """Yield each slice's place and its Grad-CAM at the slice's own size, where there is one."""
    device = method.runtime.device
    for site, places in slices.slices.groupby("site").indices.items():
        if not (network := slice_network(method, str(site))):
            return
        images, module = network.images(slices), network.module.to(device)
        for batch in torch.tensor(places).split(max(1, BATCH_PIXELS // network.pixels**2)):
            heat = grad_cam(module, network.centre(images[batch]).to(device))
            for place, own in zip(batch.tolist(), () if heat is None else heat, strict=False):
                yield place, _unframed(own.cpu().numpy(), network, slices.pictures[place].shape)


def with_heat(picture: Pixels, heat: Heat, score: float) -> Image.Image:
    """Every map peaks somewhere, so its strength is the score's: a clear slice stays grey."""
    colours = cv2.applyColorMap(np.rint(heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    opacity = OPACITY * score * heat[..., None]
    mixed = picture[..., None] * (1 - opacity) + colours[..., ::-1] * opacity
    return Image.fromarray(np.rint(mixed).astype(np.uint8))


def with_boxes(picture: Pixels, boxes: NDArray[Any], threshold: float) -> Image.Image:
    """Draw the detections (N, 5) from the threshold up; if there is none, the best one in blue."""
    drawn = Image.fromarray(picture).convert("RGB")
    draw, best = ImageDraw.Draw(drawn), boxes[:, 4].max(initial=0)
    for *corners, score in boxes[boxes[:, 4] >= min(threshold, best)]:
        colour = "orange" if score >= threshold else "deepskyblue"
        draw.rectangle(corners, outline=colour, width=1 + len(picture) // 400)
        draw.text((corners[0], max(0, corners[1] - 11)), f"{score:.2f}", colour)
    return drawn


def _unframed(heat: Heat, network: SliceNetwork, shape: tuple[int, ...]) -> Heat:
    """Undo the crops and the resizing. What the network never saw gets no heat."""
    framing, (height, width) = network.framing, shape
    after = framing.size - network.pixels - network.margin
    framed = np.pad(heat, (network.margin, after))
    top, left = int(height * framing.crop), int(width * framing.crop)
    kept = cv2.resize(framed, (width - 2 * left, height - 2 * top))
    return np.pad(kept, [(top, top), (left, left)]).astype(np.float32)
