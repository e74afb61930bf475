"""From entries' masks and COCO boxes to the boxes of each slice."""

from collections.abc import Sequence

import numpy as np

from ..cohort import Boxes
from .decoder import Decoder
from .entries import Entry
from .findings import Findings
from .formats.decoding import find_boxes
from .formats.header import Header, Plane
from .scans import Frame, Scan, read_headers

Sizes = dict[str, tuple[int, int]]
"""Height and width by the frame's name."""


def slice_boxes(chosen: dict[Entry, Scan], sizes: Sizes, decoder: Decoder) -> dict[str, Boxes]:
    """Return the boxes of every annotated frame, by its name."""
    findings = decoder.findings
    headers = read_headers({e.mask: None for e in chosen if e.mask and not e.mask_header}, decoder)
    calls = {}
    for entry, frames in chosen.items():
        if entry.mask and (header := entry.mask_header or headers.get(entry.mask)):
            if cause := _misfit(entry, header):
                findings.unreadable(entry, f"its mask {entry.mask.name} {cause}")
            else:
                planes = [f.header.planes[f.number] for f in frames if header.planes]
                calls[entry] = (entry.mask, header, planes, entry.header.shape)
    boxes = {}
    for entry, found in zip(calls, decoder.map(find_boxes, list(calls.values())), strict=True):
        for frame, (own, height, width) in zip(chosen[entry], found or (), strict=False):
            boxes[frame.name] = own
            rows, columns = sizes.get(frame.name, (height, width))
            if abs(height * columns / (width * rows) - 1) > 0.02:
                cause = f"is {columns} by {rows} pixels, but its mask is {width} by {height}"
                findings.unreadable(entry, f"{cause}. Name the right mask.")
    for entry, (frame, *_) in chosen.items():
        if entry.boxes is not None and frame.name in sizes:
            boxes[frame.name] = _shares(entry, frame, sizes[frame.name], findings)
    return boxes


def _misfit(entry: Entry, mask: Header) -> str:
    """Say why a mask cannot be laid over its scan."""
    if mask.format == "picture" and mask.frames == len(entry.scan) == 1:
        if any(entry.header.turn):
            return "may be drawn on the slice as stored or upright. Save the mask as NIfTI."
        return ""
    if mask.format != "NIfTI" or not all(frame.header.planes for frame in entry.scan):
        return "does not suit it. Give a picture for a picture, and NIfTI for a volume."
    own = _extent([frame.header.planes[frame.number] for frame in entry.scan])
    other = _extent(mask.planes)
    # Planes run through the middle of slices, which may be up to this thick in millimetres.
    slack = np.array([2, 2, 10])
    for (low, high), (inner_low, inner_high) in ((own, other), (other, own)):
        if (inner_low >= low - slack).all() and (inner_high <= high + slack).all():
            return ""
    return "lies elsewhere in space. Save it with the scan's affine."


def _extent(planes: Sequence[Plane]) -> tuple[np.ndarray, np.ndarray]:
    corners = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1]]) @ np.array(planes)
    return corners.min(axis=(0, 1)), corners.max(axis=(0, 1))


def _shares(entry: Entry, frame: Frame, size: tuple[int, int], findings: Findings) -> Boxes:
    boxes = np.array(entry.boxes).reshape(-1, 2, 2)
    corners = boxes.cumsum(axis=1) / size[::-1]
    if len(boxes) and any(frame.header.turn):
        cause = "is not stored upright, so its COCO boxes may lie either way"
        findings.unreadable(entry, f"{cause}. Draw them on the output of `covbench data convert`.")
    elif len(boxes) and len(entry.drawn_on) == 2 and tuple(entry.drawn_on) != size[::-1]:
        cause = "is {} by {} pixels, but its COCO boxes were drawn on {:g} by {:g}"
        remedy = "Give the picture that they were drawn on."
        findings.unreadable(entry, f"{cause.format(*size[::-1], *entry.drawn_on)}. {remedy}")
    elif not ((corners > -0.02) & (corners < 1.02) & (boxes[:, 1:] >= 1)).all():
        cause = "has a COCO box that is empty or outside the picture"
        findings.unreadable(entry, f"{cause}. Give left, top, width and height in pixels.")
    shares: Boxes = corners.clip(0, 1).reshape(-1, 4).tolist()
    return shares
