"""What a node does with a trial: unpack what it needs, check that it is the same trial, run it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import ray

from ...datamodules import cache
from ...lightning_modules import weights
from .. import process
from ..checkpoints import Checkpoints
from ..errors import InputError
from ..fingerprint import library_versions
from ..record import Record
from ..trial import Trial


class Luggage(NamedTuple):
    """References into the cluster's store, so that a node fetches only what it lacks."""

    slices: Sequence[tuple[list[str], Any]]
    """The digests of each bundle, and its pixels."""
    weights: dict[str, tuple[str, Any]]
    """By the name that methods ask for: a name for the file, and its bytes."""


class Errand(NamedTuple):
    """One attempt at a trial."""

    trial: Trial
    luggage: Luggage
    keep_weights: bool
    checkpoint_seconds: float
    checkpoint: bytes | None
    post: Any
    """The queue by which checkpoints reach the run folder."""


def run(errand: Errand) -> tuple[Record, dict[str, bytes]]:
    """Return the trial's record and, if they are to be kept, the files of its weights."""
    process.prepare()
    trial = errand.trial
    if replace(trial).id != trial.id:
        versions = ", ".join(f"{name} {version}" for name, version in library_versions().items())
        raise InputError(
            "A node has other code or libraries than this machine, and would give other results. "
            f"Install the same covbench and versions on each. The node has {versions}."
        )
    _unpack(errand.luggage)

    def post(state: bytes) -> None:
        with suppress(ray.exceptions.RayError):  # The next one may get through.
            errand.post.put((trial.id, state))

    checkpoints = Checkpoints(errand.checkpoint_seconds, post, lambda: errand.checkpoint)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "weights")
        record = process.run(trial, folder if errand.keep_weights else None, checkpoints)
        return record, {path.name: path.read_bytes() for path in folder.glob("*")}


def _unpack(luggage: Luggage) -> None:
    for digests, bundle in luggage.slices:
        if not all(map(cache.has, digests)):
            for pixels in ray.get(bundle):
                cache.store(pixels)
    for name, (file, content) in luggage.weights.items():
        weights.supplied[name] = path = cache.folder("supplied") / file
        if not path.exists():
            with cache.replacing(path) as scratch:
                scratch.write_bytes(ray.get(content))
