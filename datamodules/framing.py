"""Slices of any size, brought to one square size in a memory-mapped stack."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock

from . import cache
from .cache import Pixels


@dataclass(frozen=True)
class Framing:
    """What is done once to every slice, before any augmentation."""

    size: int
    crop: float = 0.0
    """The share of the picture cut from each of its four sides."""
    stretch: bool = False
    """Whether the darkest pixel becomes 0 and the brightest 255."""

    def apply(self, pixels: Pixels) -> Pixels:
        """Stretch, crop and resize: (height, width) to (size, size)."""
        if self.stretch:
            pixels = np.asarray(cv2.normalize(pixels, pixels.copy(), 0, 255, cv2.NORM_MINMAX))
        height, width = pixels.shape
        top, left = int(height * self.crop), int(width * self.crop)
        kept = pixels[top : height - top, left : width - left]
        method = cv2.INTER_AREA if min(kept.shape) >= self.size else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(kept, (self.size, self.size), interpolation=method))

    def stack(self, digests: Sequence[str]) -> Pixels:
        """Return the framed slices as a read-only (slices, size, size) map that workers share."""
        code = [cache.file_digest(Path(file)) for file in (__file__, inspect.getfile(type(self)))]
        key = cache.digest(digests, repr(self), code)
        path = cache.folder("stacks") / f"{key}.npy"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                self._write(digests, path)
        stack: Pixels = np.load(path, mmap_mode="r")
        return stack

    def _write(self, digests: Sequence[str], path: Path) -> None:
        header = {"descr": "|u1", "fortran_order": False}
        shape = (len(digests), self.size, self.size)
        # Written as a stream: a full disk is then an error, where through a map it is a crash.
        with cache.replacing(path) as scratch, scratch.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, {**header, "shape": shape})
            file.writelines(self.apply(cache.load(name)).tobytes() for name in digests)
