"""Data for the seven-layer CNN: the paper's preprocessing, then DA-14."""

import numpy as np
from pydantic import Field, PositiveFloat

from . import da14
from .base import DataSettings, FoldDataModule
from .batches import SliceBatch
from .framing import Framing
from .sampling import shuffled


class SevenLayerData(DataSettings, frozen=True):
    """The defaults are the paper's: one pass over the augmented training set."""

    pixels: int = Field(default=256, ge=32, le=2048)
    epochs: PositiveFloat | None = da14.VIEWS
    crop: float = Field(default=150 / 1024, ge=0, lt=0.5)
    """The share cut from each side, to remove text and the bed."""
    augment: bool = True


class SevenLayerDataModule(FoldDataModule[SevenLayerData]):
    """Draws from the 421 views of each training slice without ever storing them."""

    @property
    def framing(self) -> Framing:
        return Framing(self.settings.pixels, self.settings.crop, stretch=True)

    def training_batch(self, step: int) -> SliceBatch:
        train, views_a_slice = self.fold.train, da14.VIEWS if self.settings.augment else 1
        drawn = shuffled(len(train) * views_a_slice, self.settings.batch_size, step, self.seed)
        positions, views = np.divmod(drawn, views_a_slice)
        rows = train[positions]
        images = self.training_images(rows, step)
        if self.settings.augment:
            images = da14.augment(images, views, self.random(step))
        return SliceBatch(images, self.tensor(self.labels[rows]))
