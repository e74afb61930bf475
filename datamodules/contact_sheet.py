"""One picture of many slices, to see at a glance whether they were read rightly."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from . import cache
from .cohort import Cohort
from .errors import DataError
from .framing import Framing

TILE, ACROSS, MOST_ROWS = 192, 8, 24
CAPTIONS = {1: "positive", 0: "negative"}


def write_contact_sheet(cohorts: Sequence[Cohort], path: Path | None = None) -> Path:
    """Draw a row of slices for each site, label and file format, with their lesion boxes."""
    if path and (path.exists() or path.suffix.lower() != ".png"):
        raise DataError(f"{path}: is not a new PNG file. Give the contact sheet another name.")
    groups = [
        group
        for cohort in cohorts
        for _, group in cohort.slices.groupby(
            ["site", "label", cohort.slices["encoding"].str.partition(" ")[0]]
        )
    ][:MOST_ROWS]
    sheet = Image.new("RGB", (ACROSS * TILE, len(groups) * TILE))
    draw = ImageDraw.Draw(sheet)
    for row, group in enumerate(groups):
        shown = group.iloc[np.unique(np.linspace(0, len(group) - 1, ACROSS).astype(int))]
        for column, each in enumerate(shown.to_dict("records")):
            corner = np.array([column, row]) * TILE
            tile = Framing(TILE).apply(cache.load(each["digest"]))
            sheet.paste(Image.fromarray(tile), tuple(corner))
            for box in each["boxes"] or ():
                draw.rectangle([*(np.reshape(box, (2, 2)) * TILE + corner).flat], outline="orange")
            caption = f"{each['site'][:22]}, {CAPTIONS.get(each['label'], 'unlabelled')}"
            draw.text(tuple(corner + 3), caption, "yellow", stroke_width=1, stroke_fill="black")
    path = path or cache.folder("previews") / f"{cache.digest([c.digest() for c in cohorts])}.png"
    sheet.save(path)
    return path
