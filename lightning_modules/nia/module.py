"""NIA-Network as a LightningModule. With its three parts off it is a plain Faster R-CNN."""

from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from ...datamodules.batches import TransferBatch
from ..base import PaperModule, Predicted, Schedule, TrainingSettings
from ..weights import imagenet_file
from .adaptation import DomainClassifier, ni_module, reversal_weight, reverse_gradient
from .detector import DetectorSettings, FasterRCNN


class NIASettings(TrainingSettings, DetectorSettings, frozen=True):
    """The defaults are the paper's full method."""

    network_in_network: bool = True
    instance_norm: bool = True
    adversarial: bool = True
    ni_kernel: PositiveInt = 1
    """1 follows the paper's Table 1; the parameter count in its Table 7 implies 3."""
    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    schedule: Schedule = "step"
    weight_decay: NonNegativeFloat = 1e-4

    def weights_file(self, download: bool = True) -> Path | None:
        """Return the file that training starts from, or raise `WeightsError`."""
        return imagenet_file(self.backbone, download) if self.weights == "imagenet" else None


class NIANetwork(PaperModule[NIASettings]):
    """Trains with `DomainTransferDataModule` at the same `pixels`."""

    def __init__(self, settings: NIASettings) -> None:
        super().__init__(settings)
        self.detector = FasterRCNN(settings)
        channels = self.detector.channels
        self.ni = ni_module(
            channels, settings.ni_kernel, settings.network_in_network, settings.instance_norm
        )
        if settings.adversarial:
            self.domain_classifier = DomainClassifier(channels)

    def forward(self, images: Tensor) -> Tensor:
        """Return the (N, C, H/16, W/16) map that the detector and the domain classifier read."""
        features: Tensor = self.ni(self.detector.features(images))
        return features

    def loss(self, batch: TransferBatch) -> Tensor:
        """Equation 6: L_dc + L_rpn + L_roi."""
        if not self.settings.adversarial:
            return self.detector.losses(batch.images, self(batch.images), batch.boxes)
        sources = len(batch.images)
        features = self(torch.cat([batch.images, batch.unlabelled]))
        reversed_features = reverse_gradient(features, reversal_weight(self.progress))
        adaptation = self.domain_classifier.loss(reversed_features, sources)
        return adaptation + self.detector.losses(batch.images, features[:sources], batch.boxes)

    def predict_step(self, batch: TransferBatch) -> Predicted:
        """Score each slice by its best box, or 0 without one."""
        features = self(batch.images)
        boxes = self.detector.detect(batch.images, features)
        scores = torch.stack([F.pad(found[:, 4], (0, 1)).max() for found in boxes])
        return Predicted(scores.double(), features.float().mean((2, 3)), boxes)
