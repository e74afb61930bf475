"""A fitted classifier as one plain, differentiable network, for Grad-CAM and ONNX."""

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
from ..methods.lightning import LightningMethod
from ..methods.probe import LinearProbe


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


def slice_network(method: Method[Any], site: str) -> SliceNetwork | None:
    """Return the network that scores this site's slices, if the method is one."""
    if isinstance(method, LinearProbe):
        pixels = method.settings.pixels
        return SliceNetwork(_Probed(method).eval(), Framing(pixels), pixels)
    if isinstance(method, LightningMethod) and isinstance(method.module, Classifier):
        data = method.datamodule(HeldCohort.test_card(site), Fold())
        example = data.evaluation_batch(np.arange(1))
        module = _Classified(method.module, example.sites).eval()
        return SliceNetwork(module, data.framing, example.images.shape[-1])
    return None


class _Classified(nn.Module):
    def __init__(self, classifier: Classifier[Any], sites: tuple[int, ...]) -> None:
        super().__init__()
        self.classifier, self.sites = classifier, sites

    def forward(self, images: Tensor) -> Tensor:
        logits = self.classifier.classify(SliceBatch(images, images.new_empty(0), self.sites))[0]
        return logits[:, 1] - logits[:, 0]


class _Probed(nn.Module):
    """The frozen backbone, then scikit-learn's scaler and logistic regression."""

    mean: Tensor
    weight: Tensor

    def __init__(self, probe: LinearProbe) -> None:
        super().__init__()
        scaler, linear = probe.estimator
        self.backbone, self.bias = probe.network, float(linear.intercept_[0])
        self.register_buffer("mean", torch.tensor(scaler.mean_).float())
        self.register_buffer("weight", torch.tensor(linear.coef_[0] / scaler.scale_).float())

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = (self.backbone(images) - self.mean) @ self.weight + self.bias
        return logits
