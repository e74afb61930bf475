"""What the four LightningModules share: the optimiser, its schedule, and what they predict."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import torch
from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim import Optimizer

Schedule = Literal["constant", "linear", "cosine", "one-cycle", "step"]

SCHEDULES: dict[Schedule, Callable[[float], float]] = {
    "constant": lambda progress: 1,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
    "one-cycle": lambda progress: min(0.04 + progress / 0.15, (1 - progress) / 0.85),
    "step": lambda progress: 1 if progress < 0.75 else 0.1,
}
"""The share of the learning rate in use, as training progresses from 0 to 1."""


class TrainingSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How the weights are optimised."""

    optimiser: Literal["sgd", "adam", "adamw"] = "adam"
    learning_rate: NonNegativeFloat = 1e-3
    schedule: Schedule = "cosine"
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0
    gradient_clip: PositiveFloat | None = None
    """The largest norm of a network's gradient."""


class Predicted(NamedTuple):
    """What `predict_step` returns for N slices."""

    scores: Tensor
    """(N,), the probability of COVID-19."""
    features: Tensor
    """(N, D), in which sites are told apart for the A-distance."""
    boxes: list[Tensor] | None = None
    """For each slice (detections, 5): left, top, right, bottom as shares of it, and a score."""


Settings = TypeVar("Settings", bound=TrainingSettings)


class PaperModule(LightningModule, Generic[Settings]):
    """Minimises `loss` as its settings say."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.total_steps = 1

    def loss(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def independent_networks(self) -> Iterable[nn.Module]:
        """Return the parts whose gradients are clipped separately."""
        return [self]

    @property
    def progress(self) -> float:
        return self.global_step / self.total_steps

    def training_step(self, batch: Any) -> Tensor:
        loss = self.loss(batch)
        if self.loggers:
            self.log("train/loss", loss, batch_size=len(batch.images))
        return loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        self.to(memory_format=torch.channels_last)
        self.total_steps = int(self.trainer.estimated_stepping_batches)
        settings = self.settings
        shared: dict[str, Any] = {
            "params": self.parameters(),
            "lr": settings.learning_rate,
            "weight_decay": settings.weight_decay,
            "fused": True,
        }
        optimiser: Optimizer
        if settings.optimiser == "sgd":
            optimiser = torch.optim.SGD(momentum=settings.momentum, **shared)
        else:
            adam = torch.optim.Adam if settings.optimiser == "adam" else torch.optim.AdamW
            optimiser = adam(betas=(settings.momentum, 0.999), **shared)
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: SCHEDULES[settings.schedule](step / self.total_steps)
        )
        return {
            "optimizer": optimiser,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        # Here and not in the Trainer, which refuses to clip for a fused optimiser under autocast.
        if limit := gradient_clip_val or self.settings.gradient_clip:
            for network in self.independent_networks():
                nn.utils.clip_grad_norm_(network.parameters(), limit, foreach=True)
