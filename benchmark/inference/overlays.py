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
from ...datamodules.lung_view import LungFraming
from ...lightning_modules.grad_cam import grad_cam
from ..methods.base import Method
from .networks import SliceNetwork, slice_networks

Heat = NDArray[np.float32]

BATCH_PIXELS = 2**17
"""Fewer than for scoring, as every layer's output is kept for the gradient."""
OPACITY = 0.6


def heat_maps(method: Method[Any], slices: HeldCohort) -> Iterator[tuple[int, Heat]]:
    """Yield each slice's place and its Grad-CAM from 0 to 1 at its own size, where there is one."""
    device = method.runtime.device
    for site, places in slices.slices.groupby("site").indices.items():
        totals: dict[int, Any] = {}
        for network in slice_networks(method, str(site)):
            images, module = network.images(slices), network.module.to(device)
            for batch in torch.tensor(places).split(max(1, BATCH_PIXELS // network.pixels**2)):
                heat = grad_cam(module, network.centre(images[batch]).to(device))
                for place, own in zip(batch.tolist(), () if heat is None else heat, strict=False):
                    on_slice = _unframed(own.cpu().numpy(), network, slices.pictures[place])
                    totals[place] = totals.get(place, 0) + on_slice
        for place, total in totals.items():
            yield place, total / (total.max() or 1)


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


def _unframed(heat: Heat, network: SliceNetwork, picture: Pixels) -> Heat:
    """Undo the crops and the resizing. What the network never saw gets no heat."""
    framing, whole = network.framing, np.zeros(picture.shape, np.float32)
    framed = np.pad(heat, (network.margin, framing.size - network.pixels - network.margin))
    seen = whole[framing.region(picture)] if isinstance(framing, LungFraming) else whole
    height, width = seen.shape
    top, left = int(height * framing.crop), int(width * framing.crop)
    kept = seen[top : height - top, left : width - left]
    kept[:] = cv2.resize(framed, kept.shape[::-1])
    return whole
