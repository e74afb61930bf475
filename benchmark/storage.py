"""What the trials of a run keep in its folder besides their records."""

import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from .checkpoints import CheckpointFolder, Checkpoints
from .run_folder import RunFolder
from .trial import Trial


@dataclass(frozen=True)
class Storage:
    """Checkpoints while they run and, on request, weights afterwards."""

    folder: RunFolder
    keep_weights: bool
    checkpoint_seconds: float

    def weights(self, trial: Trial) -> Path | None:
        return self.folder.weights_folder(trial.id) if self.keep_weights else None

    def progress(self, trial: Trial) -> CheckpointFolder:
        return CheckpointFolder(self._progress / trial.id)

    def checkpoints(self, trial: Trial) -> Checkpoints:
        progress = self.progress(trial)
        return Checkpoints(self.checkpoint_seconds, progress.write, progress.read)

    def forget_progress(self, but: Container[str]) -> None:
        """Remove the checkpoints of trials that a changed method has left behind."""
        for path in self._progress.glob("*"):
            if path.name not in but and re.fullmatch(r"[0-9a-f]{32}", path.name):
                CheckpointFolder(path).remove()

    @property
    def _progress(self) -> Path:
        return self.folder.path.absolute() / "checkpoints"
