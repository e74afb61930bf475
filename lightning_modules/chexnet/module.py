"""Transfer learning from CheXNet as a LightningModule."""

from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import Field, FilePath, NonNegativeFloat
from torch import Tensor, nn

from ...datamodules.batches import SliceBatch
from ..base import Schedule, TrainingSettings
from ..classifier import Classifier
from ..weights import Backbone, imagenet_file, located
from .chestxray14 import Form, load_chestxray14, published_file
from .network import TransferNetwork


class CheXNetSettings(TrainingSettings, frozen=True):
    """The authors' code steps 0.005 without momentum: as far as 0.0005 goes with the text's 0.9."""

    backbone: Backbone = "densenet121.tv_in1k"
    weights: Literal["chestxray14", "imagenet", "none"] = "chestxray14"
    download_form: Form = "chexnet"
    """Which published ChestX-ray14 weights to download."""
    checkpoint: FilePath | None = Field(default=None, exclude=True)
    """ChestX-ray14 weights in either form, to use instead. A path, so never written out."""
    freeze_norms_at: float = Field(default=31 / 60, ge=0, le=1)
    """The progress from which batch-norm statistics stay fixed."""
    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    learning_rate: NonNegativeFloat = 5e-4
    schedule: Schedule = "linear"
    weight_decay: NonNegativeFloat = 1e-5

    def weights_file(self, download: bool = True) -> Path | None:
        """Return the file that training starts from, or raise `WeightsError`."""
        if self.weights == "chestxray14" and (named := self.checkpoint):
            return located(str(named), lambda: named)
        if self.weights == "chestxray14":
            return published_file(self.download_form, download)
        return imagenet_file(self.backbone, download) if self.weights == "imagenet" else None


class CheXNetTransfer(Classifier[CheXNetSettings]):
    """Fine-tunes every layer. Trains with `CheXNetDataModule`."""

    def __init__(self, settings: CheXNetSettings) -> None:
        super().__init__(settings)
        self.network = TransferNetwork(settings.backbone, imagenet=settings.weights == "imagenet")
        self.form: Form | None = None
        if settings.weights == "chestxray14" and (path := settings.weights_file()):
            self.form = load_chestxray14(self.network, path)
        self.norms = [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)]

    def forward(self, images: Tensor) -> Any:
        return self.network(images)

    def on_train_batch_start(self, batch: SliceBatch, batch_idx: int) -> None:
        if self.progress >= self.settings.freeze_norms_at:
            for norm in self.norms:
                norm.training = False

    def loss(self, batch: SliceBatch) -> Tensor:
        """Binary cross-entropy on two sigmoid outputs, as in the authors' code."""
        logits, _ = self.classify(batch)
        targets = torch.stack([1 - batch.labels, batch.labels], dim=1)
        return F.binary_cross_entropy_with_logits(logits, targets.to(logits.dtype))
