"""Data for transfer learning from CheXNet: resized slices and horizontal flips."""

from pydantic import Field, PositiveFloat

from .base import DataSettings, FoldDataModule
from .batches import SliceBatch
from .crops import crop_and_flip


class CheXNetData(DataSettings, frozen=True):
    """The defaults are those of the authors' code."""

    batch_size: int = Field(default=8, ge=2)
    epochs: PositiveFloat | None = 60


class CheXNetDataModule(FoldDataModule[CheXNetData]):
    """Leaves input scaling to the network, because it goes with the pretrained weights."""

    def training_batch(self, step: int) -> SliceBatch:
        rows = self.training_rows(step)
        images = self.training_images(rows, step)
        images = crop_and_flip(images, self.settings.pixels, self.random(step), down=False)
        return SliceBatch(images, self.tensor(self.labels[rows]))
