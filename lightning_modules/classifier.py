"""What the three slice classifiers share."""

import torch.nn.functional as F
from torch import Tensor
from torchmetrics import MetricCollection
from torchmetrics.classification import BinaryAccuracy, BinaryAUROC

from ..datamodules.batches import SliceBatch
from .base import PaperModule, Predicted, Settings


class Classifier(PaperModule[Settings]):
    """A network with two outputs, non-COVID and COVID."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.metrics = MetricCollection(
            {"accuracy": BinaryAccuracy(), "auc": BinaryAUROC()}, compute_groups=False
        )

    def classify(self, batch: SliceBatch) -> tuple[Tensor, Tensor]:
        """Return logits (N, 2) and the features (N, D) behind them."""
        outputs: tuple[Tensor, Tensor] = self(batch.images)
        return outputs

    def loss(self, batch: SliceBatch) -> Tensor:
        return F.cross_entropy(self.classify(batch)[0], batch.labels)

    def predict_step(self, batch: SliceBatch) -> Predicted:
        logits, features = self.classify(batch)
        # float64 keeps confident slices apart, where float32 would round them all to 1.
        return Predicted(logits.double().softmax(1)[:, 1], features.float())

    def validation_step(self, batch: SliceBatch) -> None:
        self._measure(batch, "val")

    def test_step(self, batch: SliceBatch) -> None:
        self._measure(batch, "test")

    def _measure(self, batch: SliceBatch, stage: str) -> None:
        self.metrics.update(self.predict_step(batch).scores, batch.labels)
        self.log_dict({f"{stage}/{name}": metric for name, metric in self.metrics.items()})
