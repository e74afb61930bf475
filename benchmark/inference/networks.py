"""A fitted classifier as plain, differentiable networks, for Grad-CAM and ONNX."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...datamodules.batches import SliceBatch
from ...datamodules.folds import Fold
from ...datamodules.framing import Framing
from ...datamodules.held import HeldCohort
from ...lightning_modules.classifier import Classifier
from ..methods.base import Method
from ..methods.frozen import FrozenFeatures
from ..methods.lightning import LightningMethod


class SliceNetwork(NamedTuple):
    """A network with the way to its input: framing, and then the centre of the frame."""

    module: nn.Module
    """(N, 1, pixels, pixels) from 0 to 1, to the log-odds of COVID-19 (N,)."""
    framing: Framing
    pixels: int

    @property
    def margin(self) -> int:
        return (self.framing.size - self.pixels) // 2

    def images(self, slices: HeldCohort) -> Tensor:
        return torch.from_numpy(slices.pixels(self.framing)).unsqueeze(1) / 255

    def centre(self, images: Tensor) -> Tensor:
        kept = slice(self.margin, self.margin + self.pixels)
        return images[..., kept, kept] if self.pixels < self.framing.size else images


def slice_networks(method: Method[Any], site: str) -> list[SliceNetwork]:
    """Return a network for each view of this site's slices. The method adds up their logits."""
    if isinstance(method, FrozenFeatures):
        views = enumerate(method.framings)
        return [SliceNetwork(_Probed(method, n).eval(), view, view.size) for n, view in views]
    if isinstance(method, LightningMethod) and isinstance(method.module, Classifier):
        data = method.datamodule(HeldCohort.test_card(site), Fold())
        example = data.evaluation_batch(np.arange(1))
        module = _Classified(method.module, example.sites).eval()
        return [SliceNetwork(module, data.framing, example.images.shape[-1])]
    return []


class _Classified(nn.Module):
    def __init__(self, classifier: Classifier[Any], sites: tuple[int, ...]) -> None:
        super().__init__()
        self.classifier, self.sites = classifier, sites

    def forward(self, images: Tensor) -> Tensor:
        logits = self.classifier.classify(SliceBatch(images, images.new_empty(0), self.sites))[0]
        return logits[:, 1] - logits[:, 0]


class _Probed(nn.Module):
    """The frozen network, then one view's share of scikit-learn's scaler and linear model."""

    mean: Tensor
    weight: Tensor

    def __init__(self, probe: FrozenFeatures[Any], view: int) -> None:
        super().__init__()
        (scaler, linear), views = probe.estimator, len(probe.framings)
        self.backbone, self.bias = probe.network, linear.intercept_.item() / views
        for name, values in {"mean": scaler.mean_, "weight": linear.coef_ / scaler.scale_}.items():
            self.register_buffer(name, torch.tensor(values.reshape(views, -1)[view]).float())

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = (self.backbone(images) - self.mean) @ self.weight + self.bias
        return logits
