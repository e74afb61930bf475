"""What a user's code needs around its training steps, and covbench's own does not."""

import random
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback


def seed_as_torch() -> None:
    """Let Python's and NumPy's global random numbers follow the seed that torch was last given."""
    random.seed(seed := torch.initial_seed() % 2**32)
    np.random.seed(seed)  # noqa: NPY002 - what users' code draws from


class OwnSteps(Callback):
    """Seeds each step, and ends training after the DataModule's steps or after `most`."""

    def __init__(self, most: float) -> None:
        self.most = most

    def on_train_batch_start(self, *_: Any) -> None:
        seed_as_torch()

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        if trainer.fit_loop.total_batch_idx + 1 >= min(self.most, trainer.datamodule.steps):
            trainer.should_stop = True
