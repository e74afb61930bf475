"""The search for near copies: rescaled, recompressed, mirrored, re-windowed or slightly cropped."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from .. import cache, framing
from . import lookalikes, overlay

COARSE = framing.Framing(64)
LEAST_LIKENESS = 0.6
LEAST_AGREEMENT = 0.75


class Match(NamedTuple):
    """Two pictures, by digest, that agree in their fine detail."""

    first: str
    second: str
    agreement: float
    side: int
    """The shortest of the two pictures' sides."""


def matches(digests: Sequence[str]) -> list[Match]:
    """Return the near copies among stored pictures. The search is done once for the same ones."""
    distinct = sorted(set(digests))
    sources = (__file__, lookalikes.__file__, overlay.__file__, framing.__file__)
    key = cache.digest(distinct, [cache.file_digest(Path(source)) for source in sources])
    return list(map(Match._make, cache.remember(key, lambda: _search(distinct))))


def _search(digests: Sequence[str]) -> list[Match]:
    if len(digests) < 2:
        return []
    textures = np.empty((len(digests), COARSE.size, COARSE.size), np.float32)
    for place, name in enumerate(digests):
        textures[place] = lookalikes.texture(COARSE.apply(cache.load(name)), 1.5, 4)

    def verify(pair: lookalikes.Lookalike) -> Match | None:
        warp = overlay.outline_warp(textures[pair.original], textures[pair.copy], pair)
        if warp is None:
            return None
        names = digests[pair.original], digests[pair.copy]
        original, copy = map(cache.load, names)
        agreement = overlay.agreement(original, copy, warp)
        side = min(*original.shape, *copy.shape)
        return Match(*names, agreement, side) if agreement >= LEAST_AGREEMENT else None

    pairs = [pair for pair in lookalikes.lookalikes(textures) if pair.likeness >= LEAST_LIKENESS]
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        return list(filter(None, pool.map(verify, pairs)))
