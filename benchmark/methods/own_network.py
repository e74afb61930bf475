"""A user's `nn.Module` or LightningModule."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn

from ...datamodules.added import AddedData, PairsDataModule
from ...datamodules.cohort import Cohort, Rows
from ...datamodules.folds import Fold
from ...datamodules.held import HeldCohort
from ...lightning_modules.added import OwnClassifier, split_output
from ...lightning_modules.base import TrainingSettings
from ..checkpoints import Checkpoints
from ..errors import InputError
from ..quiet import quietly
from ..record import Fitted
from .base import Prediction, Runtime
from .own_settings import OwnSettings
from .own_steps import OwnSteps, seed_as_torch
from .recipe import TRIAL_SLICES, AddedNetwork, Recipe, trial_images

CONTRACT = (
    "It is given grey slices (N, 1, pixels, pixels) from 0 to 1, and must return logits of the "
    "shape (N, 2), (N, 1) or (N,)."
)
LIGHTNING_CONTRACT = (
    "training_step is given (images, labels) with integer labels (N,), and must return its loss. "
    "There is no validation and no logger, and it is tried on the CPU first."
)
RESHAPES = ("Squeeze", "View", "Reshape", "UnsafeView", "Select", "Slice")
"""How the names of autograd's nodes start, where a step changes no value."""


class LightningSettings(OwnSettings, AddedData, frozen=True):
    """Those of its data. The rest is the module's own business."""


class NetworkSettings(Recipe, LightningSettings, frozen=True):
    """Those of its data and of covbench's recipe."""


Settings = TypeVar("Settings", bound=LightningSettings)


class _Own(AddedNetwork[Settings]):
    runs_own_code = True
    contract = CONTRACT
    most_steps = math.inf

    def network(self) -> nn.Module:
        seed_as_torch()
        network: nn.Module = self.settings.own.make(self.settings.pixels)
        if any(map(nn.parameter.is_lazy, network.parameters())):
            with torch.no_grad():
                network(trial_images(self.settings.pixels))
        # Model hubs hand out networks in evaluation mode, and Lightning would leave them so.
        return network if network.training else network.train()

    def check(self) -> None:
        source, pixels = self.settings.own.source, self.settings.pixels
        with source.blamed(f"fails on slices of {pixels} px", CONTRACT), quietly():
            network = self.network()
            outputs = self.tried(network), network.train()(trial_images(pixels))
        for output in outputs:
            if fault := _fault(split_output(output)[0]):
                raise InputError(f"{source.name} {fault}. {CONTRACT}")
        with source.blamed("fails in training", self.contract):
            self.rehearse()

    def rehearse(self, checkpoints: Checkpoints | None = None) -> None:
        """Train on the test card for an epoch and a step, and score it."""
        card = HeldCohort.test_card()
        rows = np.arange(len(card))
        card = replace(card, slices=card.slices.assign(label=rows % 2))
        settings = self.settings.model_copy(update={"batch_size": len(card) - 1, "epochs": None})
        brief = type(self)(settings, self.runtime if self.runtime.device == "cpu" else Runtime())
        brief.most_steps, brief.checkpoints = 3, checkpoints
        # A sound loss may be undefined on so few slices.
        with quietly(), suppress(FloatingPointError):
            brief.fit(card, Fold(train=rows), seed=0)
            brief.predict(card, rows)

    def predict(self, cohort: Cohort, rows: Rows) -> Prediction:
        prediction = super().predict(cohort, rows)
        has_features = prediction.features is not None and prediction.features.size
        return prediction if has_features else prediction._replace(features=None)

    @property
    def pretraining(self) -> str | None:
        return self.settings.own.pretraining

    def _trainer(self, *callbacks: Callback) -> Trainer:
        return super()._trainer(*callbacks, OwnSteps(self.most_steps))


class OwnNetwork(_Own[NetworkSettings]):
    """The model `own-network`."""

    settings_type = NetworkSettings

    def build(self, settings: NetworkSettings) -> OwnClassifier:
        return OwnClassifier(settings, self.network())


class OwnLightning(_Own[LightningSettings]):
    """The model `own-lightning`. It trains itself, and is then scored like any network."""

    settings_type = LightningSettings
    contract = LIGHTNING_CONTRACT
    saves = True
    """Whether its checkpoints can be written."""

    def build(self, settings: LightningSettings) -> OwnClassifier:
        return OwnClassifier(TrainingSettings(), self.network())

    def check(self) -> None:
        super().check()
        try:
            self.rehearse(Checkpoints(seconds=0, write=len, read=lambda: None))
        except Exception:  # A scheduler's state may hold anything, such as a lambda.
            self.saves = False

    def fit(self, cohort: Cohort, fold: Fold, seed: int) -> Fitted:
        training = _Unwrapped(self.settings, self.runtime)
        training.most_steps = self.most_steps
        training.checkpoints = self.checkpoints if self.saves else None
        fitted = training.fit(cohort, fold, seed)
        if training.module.automatic_optimization and not fitted.curve:
            raise ValueError("training_step returned no loss, so nothing was learnt")
        self.sites, self.module = training.sites, OwnClassifier(TrainingSettings(), training.module)
        return fitted


class _Unwrapped(_Own[LightningSettings]):
    """Hands the user's module itself to the Trainer, so that all its hooks are called."""

    datamodule_type = PairsDataModule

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
