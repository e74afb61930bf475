"""A LightningModule with its DataModule, as a method."""

import json
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import safetensors.torch
import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from pytorch_lightning import Callback, LightningModule, Trainer

from ...datamodules.base import FoldDataModule
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ..record import Fitted
from .base import Method, Prediction, Runtime, Settings
from .steps import Checkpointing, Steps, seed_torch

CURVE_POINTS = 50


class Pace(NamedTuple):
    """Seconds a training step takes, roughly: on a recent core with bf16, or a data-centre GPU."""

    cpu: float
    cuda: float


class LightningMethod(Method[Settings]):
    """Fits a fresh module under a fresh Trainer, and predicts with its last weights."""

    datamodule_type: ClassVar[type[FoldDataModule[Any]]]

    def __init__(self, settings: Settings, runtime: Runtime) -> None:
        super().__init__(settings, runtime)
        self.sites: list[str] = []

    @abstractmethod
    def build(self, settings: Settings) -> LightningModule:
        """Return a new module for `self.sites`."""

    @abstractmethod
    def pace(self, sites: int) -> Pace:
        """Guess the time of a training step."""

    def datamodule(self, cohort: Cohort, fold: Fold, seed: int = 0) -> FoldDataModule[Any]:
        return self.datamodule_type(cohort, fold, self.settings, seed)

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        self.sites = sorted(set(cohort.slices["site"].iloc[fold.train]))
        steps = Steps(seed, self.runtime.clock)
        seed_torch(seed)
        self.module = self.build(self.settings)
        saving = [Checkpointing(self.checkpoints)] if self.checkpoints else []
        self._trainer(steps, *saving).fit(
            self.module,
            datamodule=self.datamodule(cohort, fold, seed),
            ckpt_path="latest" if saving and saving[0].latest else None,
        )
        losses = steps.losses()
        stretches = np.array_split(losses, min(CURVE_POINTS, len(losses))) if losses else []
        return Fitted(
            steps=steps.count,
            parameters=sum(parameter.numel() for parameter in self.module.parameters()),
            curve=[float(stretch.mean()) for stretch in stretches],
            earlier_seconds=steps.earlier_seconds,
        )

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        datamodule = self.datamodule(cohort, Fold(test=rows))
        batches: Any = self._trainer().predict(self.module, datamodule=datamodule)
        scores, features, boxes = zip(*batches, strict=True)
        # A DataModule may regroup the rows, for instance by site.
        served = np.concatenate(datamodule.chunks(rows))
        order = np.argsort(served)[np.searchsorted(np.sort(served), rows)]
        found = [slice_boxes.numpy() for batch in boxes for slice_boxes in batch or ()]
        return Prediction(
            torch.cat(scores).numpy()[order],
            torch.cat(features).numpy()[order],
            [found[position] for position in order] if found else None,
        )

    def save(self, folder: Path) -> None:
        tensors = {name: value.contiguous() for name, value in self.module.state_dict().items()}
        metadata = {"sites": json.dumps(self.sites)}
        safetensors.torch.save_file(tensors, folder / "weights.safetensors", metadata)

    def load(self, folder: Path) -> None:
        path = folder / "weights.safetensors"
        with safetensors.safe_open(path, "pt") as file:
            self.sites = json.loads(file.metadata()["sites"])
        # Pretrained weights would only be overwritten, so they need not be at hand.
        self.module = self.build(self.settings.model_copy(update={"weights": "none"}))
        self.module.load_state_dict(safetensors.torch.load_file(path))
        self.module.to(memory_format=torch.channels_last)

    def seconds(self, cohort: Cohort, fold: Fold) -> float:
        pace = self.pace(len(cohort.sites))
        step = pace.cuda if self.runtime.device == "cuda" else pace.cpu * (2 - self.runtime.bf16)
        return step * self.datamodule(cohort, fold).steps

    def _trainer(self, *callbacks: Callback) -> Trainer:
        return Trainer(
            accelerator=self.runtime.device,
            devices=1,
            precision="bf16-mixed" if self.runtime.bf16 else "32-true",
            max_epochs=1,
            limit_val_batches=0,
            callbacks=list(callbacks),
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            # Under Slurm, Lightning would otherwise requeue the job and load its checkpoints.
            plugins=[
                LightningEnvironment(),
                *(c for c in callbacks if isinstance(c, Checkpointing)),
            ],
        )
