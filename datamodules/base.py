"""What the four DataModules share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator
from pytorch_lightning import LightningDataModule
from torch import Tensor

from .batches import SliceBatch
from .cache import Pixels
from .cohort import Cohort, Rows
from .folds import Fold
from .framing import Framing
from .sampling import shuffled
from .transforms import Transform, albumentations, built

EVALUATION_PIXELS = 2**20
"""The size of a batch that is only predicted."""


class DataSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Training ends after `epochs` passes or `steps` batches, whichever comes first."""

    pixels: int = Field(default=224, ge=32, le=2048)
    batch_size: int = Field(default=32, ge=2)
    epochs: PositiveFloat | None = None
    steps: PositiveInt = 20_000
    transforms: tuple[Transform, ...] = ()
    """Applied to each training slice, besides the method's own augmentation."""

    @field_validator("transforms")
    @classmethod
    def _suit_slices(cls, given: tuple[Transform, ...], info: ValidationInfo) -> object:
        for transform in given if "pixels" in info.data else ():
            transform.check(info.data["pixels"])
        return given


Settings = TypeVar("Settings", bound=DataSettings)


@dataclass(frozen=True)
class Batches:
    """Batches made on demand. Whole batches are augmented on the device, so no loader workers."""

    make: Callable[[int], Any]
    count: int
    done: Callable[[], int] = lambda: 0
    """How many were served already: in earlier epochs, or before a checkpoint."""

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        done = self.done()
        yield from map(self.make, range(done, (done // self.count + 1) * self.count))


class FoldDataModule(LightningDataModule, ABC, Generic[Settings]):
    """Serves one fold of a cohort. One Lightning epoch is the whole training schedule."""

    def __init__(self, cohort: Cohort, fold: Fold, settings: Settings, seed: int = 0) -> None:
        super().__init__()
        self.cohort, self.fold, self.settings, self.seed = cohort, fold, settings, seed
        self.labels = cohort.labels

    @abstractmethod
    def training_batch(self, step: int) -> Any:
        """Return a step's batch, which depends on nothing but the seed and the step."""

    @property
    def framing(self) -> Framing:
        return Framing(self.settings.pixels)

    @cached_property
    def streams(self) -> list[Rows]:
        """The training rows, in the parts that each give `batch_size` slices to a batch."""
        return [self.fold.train]

    @property
    def epoch_slices(self) -> int:
        """How many slices make one of the settings' `epochs`."""
        return max(map(len, self.streams))

    @property
    def steps(self) -> int:
        if self.settings.epochs is None:
            return self.settings.steps
        wanted = self.settings.epochs * self.epoch_slices / self.settings.batch_size
        return min(self.settings.steps, math.ceil(wanted))

    @cached_property
    def pixels(self) -> Pixels:
        return self.cohort.pixels(self.framing)

    @property
    def device(self) -> torch.device:
        return self.trainer.strategy.root_device if self.trainer else torch.device("cpu")

    def tensor(self, array: np.ndarray[Any, Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def images(self, pixels: Pixels) -> Tensor:
        """Return (N, H, W) grey levels as (N, 1, H, W) from 0 to 1, on the device."""
        return self.tensor(pixels).unsqueeze(1).float().div_(255)

    @cached_property
    def named_transforms(self) -> Any:
        return albumentations().Compose(built(self.settings.transforms, self.framing.size))

    def training_images(self, rows: Rows, step: int) -> Tensor:
        """Return these slices as `images` does, after the settings' transforms."""
        pixels = self.pixels[rows]
        if self.settings.transforms:
            self.named_transforms.set_random_seed(int(self.random(step).integers(2**31)))
            pixels = np.stack([self.named_transforms(image=each)["image"] for each in pixels])
        return self.images(pixels)

    def random(self, step: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[step]))

    def sample(self, rows: Rows, step: int, stream: int) -> Rows:
        """Return a batch of `rows`; streams are shuffled independently."""
        return rows[shuffled(len(rows), self.settings.batch_size, step, self.seed, stream)]

    def training_rows(self, step: int) -> Rows:
        return np.concatenate([self.sample(rows, step, n) for n, rows in enumerate(self.streams)])

    def evaluation_batch(self, rows: Rows) -> Any:
        return SliceBatch(self.images(self.pixels[rows]), self.tensor(self.labels[rows]))

    def chunks(self, rows: Rows) -> list[Rows]:
        """Cut rows into evaluation batches."""
        size = max(1, EVALUATION_PIXELS // self.settings.pixels**2)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def evaluation_batches(self, rows: Rows) -> Batches:
        chunks = self.chunks(rows)
        return Batches(lambda i: self.evaluation_batch(chunks[i]), len(chunks))

    def train_dataloader(self) -> Batches:
        def done() -> int:
            return self.trainer.fit_loop.total_batch_idx + 1 if self.trainer else 0

        return Batches(self.training_batch, self.steps, done)

    def val_dataloader(self) -> Batches | list[Batches]:
        return self.evaluation_batches(self.fold.val) if len(self.fold.val) else []

    def test_dataloader(self) -> Batches:
        return self.evaluation_batches(self.fold.test)

    def predict_dataloader(self) -> Batches:
        return self.test_dataloader()
