"""Where a long trial keeps its progress, so that it can go on from the middle."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import xxhash

from ..datamodules.cache import replacing

DIGEST_BYTES = 16


class Checkpoints(NamedTuple):
    """One trial's means to save its progress every so many seconds, and to get the latest back."""

    seconds: float
    write: Callable[[bytes], object]
    read: Callable[[], bytes | None]


@dataclass(frozen=True)
class CheckpointFolder:
    """A folder to itself, so that removing it also takes what a killed writer left."""

    path: Path

    def write(self, state: bytes) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with replacing(self.path / "latest") as scratch:
            scratch.write_bytes(xxhash.xxh3_128_digest(state) + state)

    def read(self) -> bytes | None:
        """Return the latest state. One that is damaged counts as not there."""
        if not (self.path / "latest").exists():
            return None
        stored = (self.path / "latest").read_bytes()
        digest, state = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
        return state if digest == xxhash.xxh3_128_digest(state) else None

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
