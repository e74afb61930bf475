"""`gallery.html`: patients' pictures and file names, which is why it is a page of its own."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .detection import CORNERS
from .manifest import Board
from .metrics import THRESHOLD
from .standings import Place, Ranking
from .tables import Tables
from .templating import render

ACROSS = 6
LABELS = {1: "positive", 0: "negative"}


class Picture(NamedTuple):
    """A slice. Boxes are left, top, right and bottom, as shares of it."""

    image: str
    caption: str
    true_boxes: Sequence[Sequence[float]] = ()
    found_boxes: Sequence[Sequence[float]] = ()
    source: str | None = None
    """A data URL, if the pixels are at hand."""


class Strip(NamedTuple):
    """Pictures that belong together."""

    title: str
    pictures: list[Picture]


def mistakes(ranking: Ranking, tables: Tables) -> Iterator[Strip]:
    """Choose what to show of a board's leader; of detectors, the runner-up too."""
    if ranking.leader:
        yield from _errors(ranking.leader, tables)
    for place in ranking.models[:2] if ranking.metric.of_boxes else ():
        yield _detections(place, tables)


def render_gallery(boards: Mapping[str, tuple[Board, Sequence[Strip]]]) -> str:
    """Show each board's strips, under its slug."""
    return render("gallery.html", boards=boards)


def _errors(place: Place, tables: Tables) -> Iterator[Strip]:
    own = tables.predictions[tables.predictions["method"] == place.method]
    slices = own.groupby("image").agg(label=("label", "first"), score=("score", "mean"))
    wrong = slices[(slices["score"] >= THRESHOLD) != slices["label"]]
    for label, kind in ((1, "misses"), (0, "false alarms")):
        worst = wrong["score"][wrong["label"] == label].sort_values(ascending=bool(label))
        pictures = [
            Picture(str(image), f"{LABELS[label]}, mean score {score:.3f}")
            for image, score in worst.head(ACROSS).items()
        ]
        if pictures:
            yield Strip(f"Most confident {kind}: {place.row.title}", pictures)


def _detections(place: Place, tables: Tables) -> Strip:
    """Take slices with lesions at even steps, so that the choice flatters no detector."""
    boxes = tables.detections[tables.detections["method"] == place.method]
    boxes = boxes[boxes["repeat"] == boxes["repeat"].min()]
    true, found = boxes[boxes["kind"] == "true"], boxes[boxes["score"] >= THRESHOLD]
    images = np.unique(true["image"])
    pictures = []
    for image in images[np.unique(np.linspace(0, len(images) - 1, ACROSS).astype(int))]:
        lesions, detected = (_shares(each[each["image"] == image]) for each in (true, found))
        caption = f"{len(lesions)} true, {len(detected)} detected"
        pictures.append(Picture(image, caption, lesions, detected))
    return Strip(f"Detections (dashed) over true boxes (solid): {place.row.title}", pictures)


def _shares(boxes: pd.DataFrame) -> list[list[float]]:
    sides = boxes[["width", "height", "width", "height"]].to_numpy(float)
    return list((boxes[CORNERS].to_numpy(float) / sides).tolist())
