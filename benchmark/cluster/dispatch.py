"""Sending trials to the cluster, and again from their checkpoints if a node is lost."""

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache as once
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError
from ray.util.queue import Queue

from ...datamodules import cache
from ...datamodules.cohort import Cohort
from ...lightning_modules import weights
from ..errors import InputError
from ..hardware import Hardware
from ..storage import Storage
from ..trial import Trial, replacing_folder
from ..workers import ATTEMPTS, Ended, log, out_of_memory
from . import node
from .connection import joined, task

SLICES_A_BUNDLE = 256


def run_on_cluster(
    trials: Sequence[Trial], hardware: Hardware, workers: int, storage: Storage, address: str
) -> Ended:
    """Keep at most `workers` trials on the cluster: fewer, each time that memory runs out."""
    with joined(address):
        yield from _Dispatcher(hardware, workers, storage).run(trials)


class _Dispatcher:
    def __init__(self, hardware: Hardware, workers: int, storage: Storage) -> None:
        self.hardware, self.workers, self.storage = hardware, workers, storage
        self.post = Queue(actor_options={"num_cpus": 0, "max_restarts": -1})
        self.running: dict[Any, Trial] = {}
        self.bundles = once(_bundles)
        self.weights = {
            name: (cache.file_digest(path) + path.suffix, ray.put(path.read_bytes()))
            for name, path in weights.found.items()
        }

    def run(self, trials: Sequence[Trial]) -> Ended:
        waiting, losses = deque(trials), Counter[str]()
        try:
            while waiting or self.running:
                while waiting and len(self.running) < self.workers:
                    self._send(waiting.popleft())
                done, _ = ray.wait(list(self.running), timeout=1)
                self._keep_checkpoints()
                for reference in done:
                    trial = self.running.pop(reference)
                    try:
                        record, files = ray.get(reference)
                    except RayError as error:
                        losses[trial.id] += 1
                        if self._is_worth_repeating(error, losses[trial.id]):
                            waiting.appendleft(trial)
                        else:
                            yield trial, error.cause if isinstance(error, RayTaskError) else error
                    else:
                        self._keep_weights(trial, files)
                        yield trial, record
        finally:
            for reference in self.running:
                ray.cancel(reference, force=True)

    def _send(self, trial: Trial) -> None:
        threads, gpus = self.hardware.runtime.threads, len(self.hardware.gpus)
        # A share of a GPU for each, which grows as the workers become fewer.
        share = 1 / -(-self.workers // gpus) if gpus else 0
        errand = node.Errand(
            trial,
            node.Luggage(self.bundles(trial.cohort), self.weights if trial.weights else {}),
            self.storage.keep_weights,
            self.storage.checkpoint_seconds,
            self.storage.progress(trial).read(),
            self.post,
        )
        send = task(node.run, threads, num_cpus=threads, num_gpus=share, max_retries=0)
        self.running[send(errand)] = trial

    def _is_worth_repeating(self, error: RayError, losses: int) -> bool:
        if isinstance(error, InputError):
            raise error.cause  # type: ignore[attr-defined]
        if (isinstance(error, OutOfMemoryError) or out_of_memory(error)) and self.workers > 1:
            self.workers = self.workers * 3 // 4
            log.warning("A node ran out of memory. Going on with %d workers.", self.workers)
            return True
        if lost := not isinstance(error, RayTaskError) and losses < ATTEMPTS:
            log.warning("A trial lost its process or its node, and is sent again.")
        return lost

    def _keep_checkpoints(self) -> None:
        running = {trial.id: trial for trial in self.running.values()}
        with suppress(RayError):  # The queue's node was lost; Ray starts it again on another.
            for trial_id, state in dict(self.post.get_nowait_batch(self.post.size())).items():
                if trial_id in running:
                    self.storage.progress(running[trial_id]).write(state)

    def _keep_weights(self, trial: Trial, files: dict[str, bytes]) -> None:
        if folder := self.storage.weights(trial):
            with replacing_folder(folder) as scratch:
                for name, content in files.items():
                    (scratch / name).write_bytes(content)


def _bundles(cohort: Cohort) -> list[tuple[list[str], Any]]:
    digests = list(cohort.slices["digest"].unique())
    parts = [digests[i : i + SLICES_A_BUNDLE] for i in range(0, len(digests), SLICES_A_BUNDLE)]
    return [(part, ray.put([cache.load(digest) for digest in part])) for part in parts]
