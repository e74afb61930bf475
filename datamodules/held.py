"""Slices that are held in memory, and of which the cache never learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .cache import Pixels
from .cohort import Cohort, Slice, table
from .framing import Framing


@dataclass(frozen=True, eq=False)
class HeldCohort(Cohort):
    """A batch for a fitted method to score. Its labels and digests mean nothing."""

    pictures: Sequence[Pixels] = ()

    @classmethod
    def of(cls, pictures: Sequence[Pixels], sites: Sequence[str], encodings: Sequence[str]) -> Self:
        slices = (
            Slice("", "", 0, site, width=each.shape[1], height=len(each), encoding=encoding)
            for each, site, encoding in zip(pictures, sites, encodings, strict=True)
        )
        return cls("held", table(slices), pictures=pictures)

    @classmethod
    def test_card(cls, site: str = "") -> Self:
        """Return a few patterns that never change, on which two forms of a model must agree."""
        down, across = np.indices((128, 128))
        waves = [np.sin(down / (3 * n) + n) * np.cos(across / (17 - 3 * n)) for n in range(1, 6)]
        pictures = [np.rint(110 + 100 * wave).astype(np.uint8) for wave in waves]
        return cls.of(pictures, [site] * len(pictures), [""] * len(pictures))

    def pixels(self, framing: Framing) -> Pixels:
        return np.stack([framing.apply(picture) for picture in self.pictures])
