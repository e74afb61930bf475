"""Picture files and their masks, decoded once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from .. import boxes, cache
from ..cohort import Slice
from ..errors import DataError

DECODER = cache.digest([cache.file_digest(Path(file)) for file in (__file__, boxes.__file__)])
"""Changes with the decoding code, so that the cache never serves what older code made."""


class Entry(NamedTuple):
    """A picture file with what a layout knows of it."""

    path: Path
    label: int
    site: str
    patient: str = ""
    split: str = ""
    mask: Path | None = None


def read_slices(entries: Sequence[Entry], root: Path) -> list[Slice]:
    """Decode the entries on all cores, naming each by its path below `root`."""

    def read(entry: Entry) -> Slice:
        path, mask = entry.path, entry.mask
        return Slice(
            image=path.relative_to(root).as_posix(),
            label=entry.label,
            site=entry.site,
            patient=entry.patient,
            split=entry.split,
            boxes=_once(mask, _boxes) if mask else None,
            **_once(path, _picture),
        )

    with ThreadPoolExecutor() as pool:
        return list(pool.map(read, entries))


def _once(path: Path, decode: Any) -> Any:
    try:
        key = cache.digest(cache.file_digest(path), DECODER, decode.__name__)
        return cache.remember(key, lambda: decode(path))
    except OSError as error:
        raise DataError(f"{path}: cannot be read ({error}). Restore the file.") from error


def _picture(path: Path) -> dict[str, Any]:
    with Image.open(path) as picture:
        if picture.mode.startswith(("I", "F")):
            raise DataError(f"{path}: has more than 8 bits a pixel. Save it windowed to 8 bits.")
        return {
            "digest": cache.store(np.asarray(picture.convert("L"))),
            "width": picture.width,
            "height": picture.height,
            "encoding": f"{picture.format} {picture.mode}",
        }


def _boxes(path: Path) -> list[list[float]]:
    with Image.open(path) as mask:
        return boxes.boxes_from_mask(np.asarray(mask.convert("L")) > 0)
