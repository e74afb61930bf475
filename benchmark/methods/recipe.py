"""How covbench trains a network that comes without a recipe."""

from typing import Any, Literal, TypeVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from ...datamodules.added import AddedData, AddedDataModule
from ...lightning_modules.base import Schedule, TrainingSettings
from .lightning import LightningMethod, Pace

TRIAL_SLICES = 3
"""Not two, so that (slices, classes) cannot be taken for (classes, slices)."""


class Recipe(TrainingSettings, AddedData, frozen=True):
    """A suite supplies the pixels, the batch size and the steps."""

    optimiser: Literal["sgd", "adam", "adamw"] = "adamw"
    schedule: Schedule = "one-cycle"
    weight_decay: NonNegativeFloat = 0.01
    gradient_clip: PositiveFloat | None = 1


Settings = TypeVar("Settings", bound=AddedData)


class AddedNetwork(LightningMethod[Settings]):
    """Trains on flipped slices. Nothing is known of its cost until it has been tried."""

    datamodule_type = AddedDataModule
    operations = 0
    """In a forward pass over one slice. Counted and not timed, so that all shards agree."""

    def pace(self, sites: int) -> Pace:
        slices = self.settings.batch_size * (sites if self.settings.each_site else 1)
        work = slices * (3e-11 * self.operations + 1e-7 * self.settings.pixels**2)
        return Pace(cpu=0.005 + work, cuda=0.03)

    def tried(self, network: nn.Module) -> Any:
        """Return the network's output for a few slices, and note how much work that is."""
        with FlopCounterMode(display=False) as counter:
            output = network.eval()(trial_images(self.settings.pixels))
        self.operations = counter.get_total_flops() // TRIAL_SLICES
        return output


def trial_images(pixels: int) -> Tensor:
    return torch.rand(TRIAL_SLICES, 1, pixels, pixels, generator=torch.Generator().manual_seed(0))
