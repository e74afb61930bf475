"""A user's `nn.Module` or LightningModule."""

from typing import Any, TypeVar

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from ...datamodules.chexnet import CheXNetData, CheXNetDataModule
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...lightning_modules.added import OwnClassifier, split_output
from ...lightning_modules.base import TrainingSettings
from ..errors import InputError
from ..record import Fitted
from .base import Prediction
from .own_settings import OwnSettings
from .recipe import TRIAL_SLICES, AddedNetwork, Recipe, trial_images

CONTRACT = (
    "It is given grey slices (N, 1, pixels, pixels) from 0 to 1, and must return logits of the "
    "shape (N, 2), (N, 1) or (N,)."
)
RESHAPES = ("Squeeze", "View", "Reshape", "UnsafeView", "Select", "Slice")
"""How the names of autograd's nodes start, where a step changes no value."""


class LightningSettings(OwnSettings, CheXNetData, frozen=True):
    """Those of its data. The rest is the module's own business."""


class NetworkSettings(Recipe, LightningSettings, frozen=True):
    """Those of its data and of covbench's recipe."""


Settings = TypeVar("Settings", bound=LightningSettings)


class _Own(AddedNetwork[Settings]):
    runs_own_code = True

    def network(self) -> nn.Module:
        network: nn.Module = self.settings.own.source.make(self.settings.pixels)
        if any(map(nn.parameter.is_lazy, network.parameters())):
            with torch.no_grad():
                network(trial_images(self.settings.pixels))
        return network

    def check(self) -> None:
        source, pixels = self.settings.own.source, self.settings.pixels
        with source.blamed(f"fails on slices of {pixels} px", CONTRACT):
            network = self.network()
            outputs = self.tried(network), network.train()(trial_images(pixels))
        for output in outputs:
            if fault := _fault(split_output(output)[0]):
                raise InputError(f"{source.name} {fault}. {CONTRACT}")

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        prediction = super().predict(cohort, rows)
        has_features = prediction.features is not None and prediction.features.size
        return prediction if has_features else prediction._replace(features=None)

    @property
    def pretraining(self) -> str | None:
        return self.settings.own.pretraining


class OwnNetwork(_Own[NetworkSettings]):
    """The model `own-network`."""

    settings_type = NetworkSettings

    def build(self, settings: NetworkSettings) -> OwnClassifier:
        return OwnClassifier(settings, self.network())


class OwnLightning(_Own[LightningSettings]):
    """The model `own-lightning`. It trains itself, and is then scored like any network."""

    settings_type = LightningSettings

    def build(self, settings: LightningSettings) -> OwnClassifier:
        return OwnClassifier(TrainingSettings(), self.network())

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        training = _Unwrapped(self.settings, self.runtime)
        training.checkpoints = self.checkpoints
        fitted = training.fit(cohort, fold, seed)
        self.sites, self.module = training.sites, OwnClassifier(TrainingSettings(), training.module)
        return fitted


class _Pairs(CheXNetDataModule):
    def training_batch(self, step: int) -> Any:
        batch = super().training_batch(step)
        return batch.images, batch.labels


class _Unwrapped(_Own[LightningSettings]):
    """Hands the user's module itself to the Trainer, so that all its hooks are called."""

    datamodule_type = _Pairs

    def build(self, settings: LightningSettings) -> LightningModule:
        return self.network()  # type: ignore[return-value]


def _fault(logits: object) -> str:
    if not isinstance(logits, Tensor):
        return f"returns a {type(logits).__name__}"
    if logits.shape not in [(TRIAL_SLICES, *rest) for rest in ((), (1,), (2,))]:
        return f"returns the shape {tuple(logits.shape)} for {TRIAL_SLICES} slices"
    if not (step := logits.grad_fn):
        return "has no weights to train behind its output"
    while step.name().startswith(RESHAPES) and (earlier := step.next_functions[0][0]):
        step = earlier
    # Taken for a logit, a probability would make every slice positive.
    if step.name().startswith(("Sigmoid", "Softmax")):
        return "ends in a sigmoid or a softmax, which covbench applies itself"
    return ""
