"""Data for adaptive detection: annotated source slices beside unlabelled target slices."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt

from .base import DataSettings, FoldDataModule
from .batches import TransferBatch
from .cohort import Rows
from .transforms import albumentations, built

NO_BOXES = np.empty((0, 4), np.float32)


class DomainTransferData(DataSettings, frozen=True):
    """The defaults are the paper's: one slice of each domain a step, flipped at random."""

    pixels: int = Field(default=512, ge=32, le=2048)
    batch_size: int = Field(default=1, ge=1)
    """Slices from each domain."""
    steps: PositiveInt = 80_000
    flips: bool = True
    smallest_crop: float = Field(default=1, gt=0, le=1)
    """The least share of a slice's area that a random crop keeps."""
    gamma: float = Field(default=0, ge=0, lt=1)
    """Gamma correction is drawn from 1 plus or minus this."""
    lesion_free: bool = True
    """Whether source slices without lesions are trained on, as background."""
    shots: NonNegativeInt = 0
    """If any, only this many target slices are served, and with their boxes."""


class DomainTransferDataModule(FoldDataModule[DomainTransferData]):
    """Without `shots`, reads nothing of the fold's unlabelled rows but their pixels."""

    @cached_property
    def streams(self) -> list[Rows]:
        train = self.fold.train
        return [train if self.settings.lesion_free else train[self.labels[train] == 1]]

    @cached_property
    def target(self) -> Rows:
        """Return the rows to adapt to. Shots show lesions, and are spread over the patients."""
        if not self.settings.shots:
            return self.fold.unlabelled
        rows = np.random.default_rng(self.seed).permutation(self.fold.unlabelled)
        healthy = np.array([not len(self._boxes(row)) for row in rows], bool)
        patients = self.cohort.slices["patient"].iloc[rows]
        turn = patients.groupby([patients.to_numpy(), healthy]).cumcount()
        return rows[np.lexsort([turn.to_numpy(), healthy])[: self.settings.shots]]

    @cached_property
    def augmentation(self) -> Any:
        library, settings, size = albumentations(), self.settings, (self.settings.pixels,) * 2
        gamma = (100 * (1 - settings.gamma), 100 * (1 + settings.gamma))
        transforms = [
            library.RandomResizedCrop(
                size, scale=(settings.smallest_crop, 1), p=settings.smallest_crop < 1
            ),
            library.HorizontalFlip(p=settings.flips / 2),
            library.RandomGamma(gamma, p=settings.gamma > 0),
            *(built(settings.transforms, settings.pixels) if settings.transforms else ()),
        ]
        boxes = library.BboxParams("albumentations", [], min_visibility=0.3, min_area=1)
        return library.Compose(transforms, bbox_params=boxes)

    def training_batch(self, step: int) -> TransferBatch:
        self.augmentation.set_random_seed(int(self.random(step).integers(2**31)))
        source = [
            self.augmentation(image=self.pixels[row], bboxes=self._boxes(row))
            for row in self.training_rows(step)
        ]
        labelled = self.settings.shots > 0
        target = [
            self.augmentation(
                image=self.pixels[row], bboxes=self._boxes(row) if labelled else NO_BOXES
            )
            for row in (self.sample(self.target, step, 1) if len(self.target) else ())
        ]
        images = self.images(np.stack([view["image"] for view in source + target]))
        boxes = [self._in_pixels(view["bboxes"]) for view in source]
        shots = [self._in_pixels(view["bboxes"]) for view in target if labelled]
        return TransferBatch(images[: len(source)], boxes, images[len(source) :], shots)

    def evaluation_batch(self, rows: Rows) -> TransferBatch:
        images = self.images(self.pixels[rows])
        return TransferBatch(images, [self._in_pixels(self._boxes(r)) for r in rows], images[:0])

    def _boxes(self, row: int) -> NDArray[np.float32]:
        boxes: Any = self.cohort.slices["boxes"].iat[row]
        return np.array(boxes or [], np.float32).reshape(-1, 4)

    def _in_pixels(self, boxes: NDArray[np.float32]) -> Any:
        return self.tensor(np.asarray(boxes, np.float32).reshape(-1, 4) * self.settings.pixels)
