"""What happens around each training step: seeding, watching the loss, and checkpoints."""

import io
import pickle
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from lightning_fabric.plugins.io.checkpoint_io import CheckpointIO
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from ..checkpoints import Checkpoints

STEPS_A_CHECK = 100
"""Reading the loss makes the host wait for a GPU, so it is read only this often."""


def seed_torch(*entropy: int) -> None:
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    # Not `torch.manual_seed`, which queues a call for every kind of device that is not in use.
    for generator in (torch.default_generator, *torch.cuda.default_generators):
        generator.manual_seed(seed)


class Steps(Callback):
    """Seeds each step's noise from (seed, step), and keeps its loss without waiting for it."""

    def __init__(self, seed: int, clock: Callable[[], float]) -> None:
        self.seed, self.clock, self.started = seed, clock, clock()
        self.count, self.earlier_seconds = 0, 0.0
        self._read: list[float] = []
        self._unread: list[Tensor] = []

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        seed_torch(self.seed, 1 + trainer.global_step)

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, *__: Any) -> None:
        self.count += 1
        if "loss" in outputs:  # A user's module may skip a batch, or optimise by hand.
            self._unread.append(outputs["loss"])
        if len(self._unread) == STEPS_A_CHECK:
            self.losses()

    def losses(self) -> list[float]:
        """Return the losses so far, or raise if one is not finite."""
        fresh = torch.stack(self._unread).flatten().tolist() if self._unread else []
        if len(diverged := np.flatnonzero(~np.isfinite(fresh))):
            step = len(self._read) + diverged[0] + 1
            raise FloatingPointError(
                f"the loss is not finite at step {step}; try a lower learning_rate"
            )
        self._read += fresh
        self._unread.clear()
        return self._read

    def state_dict(self) -> dict[str, Any]:
        seconds = self.earlier_seconds + self.clock() - self.started
        return {"count": self.count, "losses": self.losses(), "seconds": seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.count, self._read = state_dict["count"], state_dict["losses"]
        self.earlier_seconds = state_dict["seconds"]


class Checkpointing(Callback, CheckpointIO):
    """Saves Lightning's state through a trial's `Checkpoints`; also the plugin that restores it."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.checkpoints, self.saved_at = checkpoints, time.monotonic()
        self.latest = _loaded(checkpoints.read())

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        due = time.monotonic() - self.saved_at >= self.checkpoints.seconds
        if due and not trainer.is_last_batch:
            trainer.save_checkpoint("latest", weights_only=False)
            self.saved_at = time.monotonic()

    def save_checkpoint(self, checkpoint: dict[str, Any], *_: Any, **__: Any) -> None:
        # Only what a restricted unpickler reads back: a user's module may add anything.
        kept = {key: value for key, value in checkpoint.items() if "hyper_parameters" not in key}
        torch.save(kept, state := io.BytesIO())
        self.checkpoints.write(state.getvalue())

    def load_checkpoint(self, *_: Any, **__: Any) -> dict[str, Any]:
        checkpoint, self.latest = self.latest, {}
        return checkpoint

    def remove_checkpoint(self, path: Any) -> None:
        """Leave that to the runner, which knows when the trial's record is safe."""

    def teardown(self, *_: Any, **__: Any) -> None:
        """Both parents have this hook, and neither needs it."""


def _loaded(state: bytes | None) -> dict[str, Any]:
    """Return nothing for a state with a user's own objects in it: the trial then starts afresh."""
    try:
        return dict(torch.load(io.BytesIO(state), "cpu", weights_only=True)) if state else {}
    except pickle.UnpicklingError:
        return {}
