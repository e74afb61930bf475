"""The gallery's pictures, from the cache of decoded slices."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from ..datamodules import cache
from ..datamodules.audit.findings import File
from ..datamodules.framing import Framing
from ..reports.gallery import LABELS, Picture, Strip, mistakes
from ..reports.manifest import Board
from ..reports.standings import Ranking
from ..reports.tables import Tables
from .layout import Layout

SIDE = 256
COPIES = ("conflicting-labels", "copies-cross-split", "exact-copies", "near-copies")
MOST_SETS = 6
DA14_LEVEL = 12


class Album:
    """Chooses pictures board by board, and shows what several boards share once."""

    def __init__(self) -> None:
        self.missing: set[str] = set()
        """The digests of the slices that were wanted, and are not in the cache."""
        self._shown: set[str] = set()

    def strips(
        self, board: Board, layout: Layout, ranking: Ranking | None, tables: Tables
    ) -> list[Strip]:
        chosen = [*(mistakes(ranking, tables) if ranking else ()), *_copies(layout)]
        strips = [
            strip._replace(pictures=[self._filled(each, layout) for each in strip.pictures])
            for strip in chosen
        ]
        fresh = []
        for strip in [*strips, *self._da14(board, layout)]:
            if (name := cache.digest(strip)) not in self._shown:
                self._shown.add(name)
                fresh.append(strip)
        return fresh

    def _digest(self, image: str, layout: Layout) -> str | None:
        digest = layout.pixels.get(image)
        if digest and not cache.has(digest):
            self.missing.add(digest)
            return None
        return digest

    def _filled(self, picture: Picture, layout: Layout) -> Picture:
        digest = self._digest(picture.image, layout)
        return picture._replace(source=_data_url(cache.load(digest))) if digest else picture

    def _da14(self, board: Board, layout: Layout) -> Iterator[Strip]:
        settings = (row.settings for row in board.rows.values())
        crops = [each["crop"] for each in settings if each.get("augment") and "crop" in each]
        image = layout.slices["image"][int(np.argmax(layout.slices["label"]))]
        if crops and (digest := self._digest(image, layout)):
            code = [Path(__file__), Path(cache.__file__).with_name("da14.py")]
            # Remembered, as making them takes torch.
            key = cache.digest(digest, crops[0], [*map(cache.file_digest, code)])
            views = cache.remember(key, lambda: _da14_views(digest, crops[0]))
            pictures = [Picture("", caption, source=source) for caption, source in views]
            yield Strip(f"DA-14: one setting of each transform, on {image}", pictures)


def _copies(layout: Layout) -> Iterator[Strip]:
    for finding in (finding for finding in layout.findings if finding.kind in COPIES):
        pictures = [
            Picture(file.image, f"{files.title}, {LABELS[file.label]}")
            for files in finding.sets[:MOST_SETS]
            for file in _two(files.files)
        ]
        yield Strip(finding.sentence, pictures)


def _two(copies: list[File]) -> list[File]:
    """Take one of each label, if both occur."""
    in_order = sorted(copies, key=lambda file: file.label)
    return [in_order[0], in_order[-1]]


def _da14_views(digest: str, crop: float) -> list[tuple[str, str]]:
    import torch

    from ..datamodules import da14

    views = np.append(0, np.flatnonzero(da14.LEVEL == DA14_LEVEL))
    framed = torch.tensor(Framing(SIDE, crop, stretch=True).apply(cache.load(digest))) / 255
    images = da14.augment(framed.expand(len(views), 1, -1, -1), views, np.random.default_rng(0))
    names = [f"{da14.TRANSFORM[v]}{', mirrored' if da14.MIRRORED[v] else ''}" for v in views[1:]]
    sources = map(_data_url, (255 * images[:, 0]).round().byte().numpy())
    return list(zip(["as framed", *names], sources, strict=True))


def _data_url(pixels: cache.Pixels) -> str:
    picture, file = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((SIDE, SIDE))
    picture.save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
