"""A cohort written out as PNGs, a manifest and COCO boxes, which read back as the same slices."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from . import cache
from .cache import Pixels
from .cohort import Cohort
from .patients import GUESSED
from .readers.formats.header import PHANTOM
from .readers.slices import UNLABELLED


def write_cohort(cohort: Cohort, out: Path) -> None:
    """Write the pictures under numbers, so that only `manifest.csv` holds paths and IDs."""
    slices = cohort.slices
    images = [f"images/{number:06}.png" for number in range(len(cohort))]
    (out / "images").mkdir(parents=True)

    def write(image: str, digest: str) -> None:
        write_png(cache.load(digest), out / image, cohort.origin == "phantom")

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, images, slices["digest"]))
    if slices["boxes"].notna().any():
        coco = _coco(slices.assign(image=images))
        (out / "boxes.json").write_text(json.dumps(coco), encoding="utf-8")
    manifest = slices[["image", "label", "patient", "scan", "site", "split"]].astype(str)
    manifest = manifest.assign(image=images, original=slices["image"])
    # Inferred patients must not come back as known ones.
    unknown = slices["known_as"].map(len) == 0
    manifest.loc[unknown, "patient"] = ""
    if cohort.level == "slice":
        # `scan` would make the labels the scan's. This only stands in for a patient.
        stands_in = unknown & ~slices["patient"].str.startswith(GUESSED)
        manifest["part of"] = manifest.pop("scan").where(stands_in, "")
    manifest["label"] = manifest["label"].replace(str(UNLABELLED), "")
    # A spreadsheet would run these cells as formulas.
    manifest = manifest.replace(r"^([=+\-@\t\r'])", r"'\1", regex=True)
    manifest.to_csv(out / "manifest.csv", index=False, lineterminator="\n")


def write_png(pixels: Pixels, path: Path, phantom: bool) -> None:
    text = PngInfo()
    text.add_text("Software", PHANTOM if phantom else "covbench")
    Image.fromarray(pixels).save(path, pnginfo=text, compress_level=3)


def _coco(slices: pd.DataFrame) -> dict[str, Any]:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, each in enumerate(slices[slices["boxes"].notna()].to_dict("records")):
        width, height = each["width"], each["height"]
        images.append({"id": number, "file_name": each["image"], "width": width, "height": height})
        for left, top, right, bottom in each["boxes"]:
            box = [left * width, top * height, (right - left) * width, (bottom - top) * height]
            about = {"id": len(annotations), "image_id": number, "category_id": 1}
            annotations.append(about | {"bbox": [round(side, 6) for side in box]})
    categories = [{"id": 1, "name": "lesion"}]
    return {"images": images, "annotations": annotations, "categories": categories}
