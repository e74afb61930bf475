"""Decoded pixels, kept on disk under the digest of their content."""

import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import xxhash
from numpy.typing import NDArray

from .errors import DataError

Pixels = NDArray[np.uint8]


def folder(name: str) -> Path:
    """Return a folder of the cache. It holds patient images, so only its owner may read it."""
    root = Path(
        os.environ.get("COVBENCH_CACHE") or writable(platformdirs.user_cache_path("covbench"))
    )
    (root / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    return root / name


@cache
def writable(usual: Path) -> Path:
    """Return the usual folder or, under a read-only home, a private one among temporary files."""
    with suppress(OSError):
        usual.mkdir(parents=True, exist_ok=True)
        if os.access(usual, os.W_OK):
            return usual
    temporary = Path(tempfile.gettempdir(), f"covbench-{digest(str(usual))[:12]}")
    temporary.mkdir(mode=0o700, exist_ok=True)
    if os.name == "posix" and temporary.lstat().st_uid != os.getuid():
        raise DataError(f"{temporary}: is not yours. Set COVBENCH_CACHE to a folder that is.")
    return temporary


def digest(*parts: object) -> str:
    """Return a 128-bit name for anything that JSON can express."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    """Return a 128-bit name for a file's bytes."""
    return xxhash.xxh3_128_hexdigest(path.read_bytes())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` once written, so no reader sees half of it."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def store(pixels: Pixels) -> str:
    """Keep a (height, width) slice and return the digest under which `load` finds it."""
    name = digest(pixels.shape, xxhash.xxh3_128_hexdigest(pixels.tobytes()))
    if not has(name):
        with replacing(_slice_file(name)) as scratch:
            np.save(scratch, pixels)
    return name


def load(name: str) -> Pixels:
    """Return a stored slice at its own size."""
    pixels: Pixels = np.load(_slice_file(name))
    return pixels


def has(name: str) -> bool:
    return _slice_file(name).exists()


def _slice_file(name: str) -> Path:
    return folder("slices") / f"{name}.npy"


def remember(key: str, compute: Callable[[], Any]) -> Any:
    """Return what `compute` gave for this key, as JSON would; compute it the first time only."""
    if not _record_file(key).exists():
        keep(key, compute())
    return recall(key)


def keep(key: str, record: object) -> None:
    with replacing(_record_file(key)) as scratch:
        scratch.write_text(json.dumps(record), encoding="utf-8")


def recall(key: str) -> Any:
    """Return the record that was last kept under this key, or None."""
    path = _record_file(key)
    return json.loads(path.read_bytes()) if path.exists() else None


def _record_file(key: str) -> Path:
    # Beside the slices that records name, so that neither is deleted without the other.
    return folder("slices") / f"{key}.json"
