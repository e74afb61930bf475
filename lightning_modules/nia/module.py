"""NIA-Network as a LightningModule. Its baselines and ablations are settings of it."""

from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from ...datamodules.batches import TransferBatch
from ..base import PaperModule, Predicted, Schedule, TrainingSettings
from ..weights import imagenet_file
from .adaptation import Adaptation, DomainClassifier, Step, ni_module
from .detector import DetectorSettings, FasterRCNN
from .domain_adaptive import DomainAdaptive
from .few_shot import FewShot


class NIASettings(TrainingSettings, DetectorSettings, frozen=True):
    """The defaults are the paper's full method."""

    network_in_network: bool = True
    instance_norm: bool = True
    adaptation: Literal["none", "classifier", "domain-adaptive", "few-shot"] = "classifier"
    """NIA's domain classifier, or what a rival has in its place."""
    ni_kernel: PositiveInt = 1
    """1 follows the paper's Table 1; the parameter count in its Table 7 implies 3."""
    optimiser: Literal["sgd", "adam", "adamw"] = "sgd"
    schedule: Schedule = "step"
    weight_decay: NonNegativeFloat = 1e-4

    def weights_file(self, download: bool = True) -> Path | None:
        """Return the file that training starts from, or raise `WeightsError`."""
        if self.backbone is None or self.weights == "none":
            return None
        return imagenet_file(self.backbone, download)


class NIANetwork(PaperModule[NIASettings]):
    """Trains with `DomainTransferDataModule` at the same `pixels`."""

    def __init__(self, settings: NIASettings) -> None:
        super().__init__(settings)
        self.detector = FasterRCNN(settings)
        channels = self.detector.channels
        self.ni = ni_module(
            channels, settings.ni_kernel, settings.network_in_network, settings.instance_norm
        )
        self.adaptation = self._adaptation()

    @property
    def extractor(self) -> nn.Module:
        return nn.Sequential(self.detector.features, self.ni)

    def forward(self, images: Tensor) -> Tensor:
        """Return the (N, C, H/16, W/16) map that the detector and the domain classifier read."""
        features: Tensor = self.extractor(images)
        return features

    def loss(self, batch: TransferBatch) -> Tensor:
        """Equation 6: L_dc + L_rpn + L_roi, the last two on the slices that come with boxes."""
        if self.adaptation is None or self.progress < self.adaptation.start:
            return self.detector.losses(batch.images, self(batch.images), batch.boxes)
        images, boxes = torch.cat([batch.images, batch.target]), [*batch.boxes, *batch.target_boxes]
        features, sources, labelled = self(images), len(batch.images), len(boxes)
        adaptation = self.adaptation.loss(
            Step(images, features, sources, boxes, self.progress, self.extractor, self.detector)
        )
        return adaptation + self.detector.losses(images[:labelled], features[:labelled], boxes)

    def predict_step(self, batch: TransferBatch) -> Predicted:
        """Score each slice by its best box, or 0 without one."""
        features = self(batch.images)
        boxes = self.detector.detect(batch.images, features)
        scores = torch.stack([F.pad(found[:, 4], (0, 1)).max() for found in boxes])
        return Predicted(scores.double(), features.float().mean((2, 3)), boxes)

    def _adaptation(self) -> Adaptation | None:
        channels, width = self.detector.channels, self.detector.region_width
        match self.settings.adaptation:
            case "classifier":
                return DomainClassifier(channels)
            case "domain-adaptive":
                return DomainAdaptive(channels, width, self.settings.regions)
            case "few-shot":
                return FewShot(channels, width, self.extractor)
            case "none":
                return None
