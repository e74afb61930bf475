"""Data for joint learning: every batch holds as many slices from each site."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from .base import DataSettings, FoldDataModule
from .batches import UNSEEN_SITE, SliceBatch
from .cohort import Cohort, Rows
from .crops import crop_and_flip
from .folds import Fold
from .framing import Framing
from .sampling import parted


class MultiSiteData(DataSettings, frozen=True):
    """The defaults are those of the authors' code. An epoch is a pass over the largest site."""

    batch_size: int = Field(default=16, ge=2)
    """Slices from each site."""
    epochs: PositiveFloat | None = 100
    steps: PositiveInt = 30_000


class MultiSiteDataModule(FoldDataModule[MultiSiteData]):
    """Numbers sites by their place in `sites`: by default the training slices', sorted."""

    def __init__(
        self,
        cohort: Cohort,
        fold: Fold,
        settings: MultiSiteData,
        seed: int = 0,
        sites: Sequence[str] | None = None,
    ) -> None:
        super().__init__(cohort, fold, settings, seed)
        names = cohort.slices["site"]
        self.sites = list(sites or sorted(set(names.iloc[fold.train])))
        numbers = {name: number for number, name in enumerate(self.sites)}
        self.site_of_row = np.array([numbers.get(name, UNSEEN_SITE) for name in names])

    @cached_property
    def streams(self) -> list[Rows]:
        return parted(self.fold.train, self.site_of_row)

    @property
    def framing(self) -> Framing:
        return Framing(round(self.settings.pixels * 256 / 224))

    def training_batch(self, step: int) -> SliceBatch:
        rows = self.training_rows(step)
        images = self.training_images(rows, step)
        images = crop_and_flip(images, self.settings.pixels, self.random(step), down=True)
        return SliceBatch(images, self.tensor(self.labels[rows]), tuple(range(len(self.sites))))

    def evaluation_batch(self, rows: Rows) -> SliceBatch:
        margin = (self.framing.size - self.settings.pixels) // 2
        centre = slice(margin, margin + self.settings.pixels)
        images = self.images(self.pixels[rows, centre, centre])
        return SliceBatch(images, self.tensor(self.labels[rows]), (int(self.site_of_row[rows[0]]),))

    def chunks(self, rows: Rows) -> list[Rows]:
        """Keep to one site in a batch, so predictions come site by site, not in row order."""
        cut = super().chunks
        return [chunk for site_rows in parted(rows, self.site_of_row) for chunk in cut(site_rows)]
