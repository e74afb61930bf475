"""Data for networks that come from no paper of ours: flipped slices, in their peer's batches."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

from .base import Batches
from .chexnet import CheXNetData, CheXNetDataModule
from .cohort import Rows
from .sampling import parted


class AddedData(CheXNetData, frozen=True):
    """A suite supplies the values of the added network's peer."""

    each_site: bool = False
    """Whether a batch has `batch_size` slices from each site, as COVID-Net's have."""


class AddedDataModule(CheXNetDataModule):
    """With `each_site`, an epoch is a pass over the largest site."""

    settings: AddedData

    @cached_property
    def streams(self) -> list[Rows]:
        train, sites = self.fold.train, self.cohort.slices["site"].to_numpy()
        return parted(train, sites) if self.settings.each_site else [train]


class PairsDataModule(AddedDataModule):
    """Serves a user's LightningModule as it is used to: `(images, labels)`, epoch by epoch."""

    @property
    def epoch_steps(self) -> int:
        return min(self.steps, math.ceil(self.epoch_slices / self.settings.batch_size))

    def setup(self, stage: str) -> None:
        """Tell the Trainer how long training is, since schedulers ask it."""
        trainer: Any = self.trainer
        trainer.fit_loop.max_epochs = math.ceil(self.steps / self.epoch_steps)
        # Otherwise it counts each optimiser's steps, of which a batch may have any number.
        if trainer.lightning_module.automatic_optimization:
            trainer.fit_loop.epoch_loop.max_steps = self.steps

    def train_dataloader(self) -> Batches:
        return replace(super().train_dataloader(), count=self.epoch_steps)

    def training_batch(self, step: int) -> Any:
        batch = super().training_batch(step)
        return batch.images, batch.labels
