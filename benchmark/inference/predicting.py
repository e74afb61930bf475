"""Scoring new scans with a model folder."""

import gc
import re
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL.Image import Image

from ...datamodules.readers.options import Options
from ...datamodules.readers.streaming import SliceStream
from ...datamodules.window import Window
from ...reports.detection import CORNERS
from ...reports.standings import PHANTOM_WARNING
from ...reports.tables import csv_text
from ..card import Card
from ..destinations import adding_to, refuse_existing, refuse_inside
from ..errors import InputError, unknown
from ..options import Location, Locations, as_path, as_paths
from ..request import Precision
from .folder import Model, load_model
from .in_process import working
from .overlays import heat_maps, with_boxes, with_heat

OUTPUTS = ("predictions.csv", "scans.csv", "detections.csv", "overlays", "notes.txt")


@dataclass(frozen=True)
class Predictions:
    """What `covbench predict` writes."""

    slices: pd.DataFrame
    scans: pd.DataFrame
    detections: pd.DataFrame | None
    """From a detector."""
    notes: list[str]


def predict(
    model: Location,
    paths: Locations,
    *,
    out: Location | None = None,
    code: object = None,
    overlays: int = 3,
    site: str | None = None,
    device: str = "auto",
    precision: Precision = "auto",
) -> Predictions:
    """Do as `covbench predict`. Without `out` nothing is written. `code` is its `--model`."""
    folder, inputs = as_path(out) if out else None, as_paths(paths)
    if not inputs:
        raise InputError("No scans are named. Give a file or a folder.")
    if folder:
        refuse_existing(folder / name for name in OUTPUTS)
        for path in filter(Path.is_dir, inputs):
            refuse_inside(folder, path)
    loaded = load_model(as_path(model), code, device, precision)
    check_site(site, loaded.card)
    stored = loaded.card.preprocessing
    options = Options(window=Window(stored.window_width, stored.window_level), slices=stored.slices)
    with (
        closing(SliceStream(inputs, options, site)) as stream,
        adding_to(folder) if folder else nullcontext() as scratch,
        working(loaded.method.runtime.threads),
    ):
        slices, boxes = _scored(loaded, stream)
        if scratch:
            slices["overlay"] = _draw(loaded, stream, slices, boxes, overlays, scratch)
        found = Predictions(
            slices.drop(columns="scan_number"),
            _by_scan(slices, loaded.card.threshold),
            _detections(slices, boxes) if boxes else None,
            [*_notes(loaded.card, slices), *stream.findings.notes()],
        )
        if scratch:
            _write(found, stream.findings.remarks, scratch)
    return found


def check_site(site: str | None, card: Card) -> None:
    if site is not None and site not in card.data.sites:
        cause = unknown("training site", site, card.data.sites)
        raise InputError(f"{cause} For a new site, leave out --site.")


def _scored(model: Model, stream: SliceStream) -> tuple[pd.DataFrame, list[Any]]:
    """Return the slices with their scores, and from a detector each one's boxes in its pixels."""
    scores, boxes = np.empty(len(stream.slices)), []
    for rows, batch in stream.batches(np.arange(len(scores))):
        prediction = model.method.predict(batch, np.arange(len(batch)))
        scores[rows] = prediction.scores
        for found, picture in zip(prediction.boxes or (), batch.pictures, strict=False):
            boxes.append(found * [*picture.shape[::-1] * 2, 1])
        gc.collect()  # A spent Trainer is a cycle of references, which holds on to its slices.
    if not np.isfinite(scores).all():
        raise InputError(f"{model.card.method} gives scores that are not numbers. Train it again.")
    slices = stream.slices.assign(score=scores, counted=stream.counted())
    return slices[["image", "patient", "score", "scan", "site", "counted", "scan_number"]], boxes


def _by_scan(slices: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """Score a scan as the benchmark does: by the mean over the slices that it would have read."""
    counted = slices["score"].where(slices["counted"])
    scans = slices.assign(score=counted, positive=counted >= threshold).groupby("scan_number")
    summary = scans.agg(
        scan=("scan", "first"),
        patient=("patient", "first"),
        score=("score", "mean"),
        site=("site", "first"),
        slices=("image", "size"),
        counted_slices=("counted", "sum"),
        positive_slices=("positive", "sum"),
        highest_score=("score", "max"),
    )
    positive = (summary["score"] >= threshold).astype("boolean").mask(summary["score"].isna())
    summary.insert(3, "positive", positive)
    return summary.reset_index(drop=True)


def _detections(slices: pd.DataFrame, boxes: list[Any]) -> pd.DataFrame:
    names = slices[["image", "patient", "scan"]].loc[slices.index.repeat([*map(len, boxes)])]
    found = pd.DataFrame(np.concatenate(boxes), columns=[*CORNERS, "score"])
    return pd.concat([names.reset_index(drop=True), found], axis=1)


def _draw(
    model: Model, stream: SliceStream, slices: pd.DataFrame, boxes: list[Any], most: int, out: Path
) -> "pd.Series[str]":
    """Draw the highest-scoring slices of each scan, and return the files' names."""
    ranked = slices.sort_values(["counted", "score"], ascending=False, kind="stable")
    rows = np.sort(ranked.groupby("scan_number").head(max(0, most)).index.to_numpy())
    names = pd.Series("", slices.index)
    for row, drawn in _drawings(model, stream, rows, slices["score"].to_numpy(), boxes):
        plain = re.sub(r"[^A-Za-z\d.-]+", "_", slices["image"].iat[row].removesuffix(".png"))
        names.iat[row] = name = f"overlays/{row:05}_{plain[-100:]}.png"
        (out / "overlays").mkdir(exist_ok=True)
        drawn.save(out / name, compress_level=1)
    return names


def _drawings(
    model: Model, stream: SliceStream, chosen: Any, scores: Any, boxes: list[Any]
) -> Iterator[tuple[int, Image]]:
    for rows, batch in stream.batches(chosen):
        if boxes:
            for row, picture in zip(rows, batch.pictures, strict=True):
                yield row, with_boxes(picture, boxes[row], model.card.threshold)
        for place, heat in heat_maps(model.method, batch):
            yield rows[place], with_heat(batch.pictures[place], heat, scores[rows[place]])


def _notes(card: Card, slices: pd.DataFrame) -> Iterator[str]:
    data = card.data
    yield (
        f"{card.title}, trained on {data.slices:,} slices of {data.name} at budget "
        f"{card.provenance.budget}. Positive from {card.threshold}."
    )
    yield "For research, not for diagnosis."
    if data.origin == "phantom":
        yield f"Trained on the phantom. {PHANTOM_WARNING}"
    if count := (~slices["site"].isin(data.sites)).sum():
        note = f"{count:,} slices are from no site that it was trained on."
        if card.settings.get("separate", "nothing") != "nothing" and len(data.sites) > 1:
            note += " They get the mean of what each site's layers say, unless --site names one."
        yield note
    if count := (~slices.groupby("scan_number")["counted"].any()).sum():
        yield f"{count:,} scans show no lung, so only their slices have scores."
    if "overlay" in slices and not slices["overlay"].any():
        yield "There are no overlays: none were asked for, or the model has no feature maps."


def _write(found: Predictions, remarks: dict[str, list[str]], out: Path) -> None:
    for name, table in zip(OUTPUTS, (found.slices, found.scans, found.detections), strict=False):
        if table is not None:
            (out / name).write_bytes(csv_text(table).encode())
    listed = [f"{remark}: {name}" for remark, names in remarks.items() for name in names]
    (out / "notes.txt").write_text("\n".join([*found.notes, *listed, ""]), encoding="utf-8")
