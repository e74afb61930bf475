"""Lesion boxes from COCO JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import limits
from .entries import Entry
from .files import File
from .paths import Paths
from .scans import grouped

COCO_NAME = re.compile("coco|annot|instances|boxes", re.I)


class Listed(NamedTuple):
    """What a COCO file says of a picture."""

    boxes: list[list[float]]
    drawn_on: list[float]


def add_boxes(entries: Sequence[Entry], files: Sequence[File], paths: Paths) -> None:
    """Give slices the boxes of any COCO file among `files`. Every category counts as a lesion."""
    findings, by_file = paths.findings, {f.file: entry for entry in entries for f in entry.scan}
    sources: dict[Entry, File] = {}
    for file in (file for file in files if file.suffix == "json"):
        try:
            limits.check(file.size, 10 * limits.SHEET_BYTES, "bytes")
            listed = _listed(json.loads(file.read()))
        except (ValueError, KeyError, TypeError) as error:
            if COCO_NAME.search(file.name) or not isinstance(
                error, json.JSONDecodeError | UnicodeError
            ):
                findings.refuse(file, f"cannot be read as COCO: {error!r}. Export it again.")
            continue
        for name, (boxes, drawn_on) in listed.items():
            for image in paths.find(name, file, str(file))[:1]:
                if entry := by_file.get(image):
                    if (first := sources.setdefault(entry, file)) != file and entry.boxes != boxes:
                        findings.refuse(file, f"gives {name} other boxes than {first}. Keep one.")
                    entry.boxes, entry.drawn_on = boxes, drawn_on
                    if len(entry.scan) > 1 or entry.mask:
                        cause = f"{name} is part of a volume, or has a mask as well"
                        findings.refuse(file, f"{cause}. Give boxes only for single slices.")
                    entry.whole = False


def _listed(coco: Any) -> dict[str, Listed]:
    if not isinstance(coco, dict) or not {"images", "annotations"} <= coco.keys():
        return {}
    names = {image["id"]: str(image["file_name"]) for image in coco["images"]}
    notes = grouped(coco["annotations"], lambda note: names[note["image_id"]])
    return {
        names[image["id"]]: Listed(
            [_box(*note["bbox"]) for note in notes.get(names[image["id"]], [])],
            [float(image[side]) for side in ("width", "height") if image.get(side)],
        )
        for image in coco["images"]
    }


def _box(left: float, top: float, width: float, height: float) -> list[float]:
    return [float(left), float(top), float(width), float(height)]
