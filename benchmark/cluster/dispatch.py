"""Sending trials to the cluster, and again from their checkpoints if a node is lost."""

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
from ..backlog import Backlog, Ended, log
from ..errors import InputError
from ..hardware import Hardware
from ..record import Record
from ..storage import Storage
from ..trial import Trial, replacing_folder
from . import node
from .connection import able_nodes, joined, task

SLICES_A_BUNDLE = 256


def run_on_cluster(
    trials: Sequence[Trial], hardware: Hardware, workers: int, storage: Storage, address: str
) -> Ended:
    """Keep at most `workers` trials on the cluster."""
    with joined(address):
        yield from _Dispatcher(Backlog(trials, workers), hardware, storage).run()


class _Dispatcher:
    def __init__(self, backlog: Backlog, hardware: Hardware, storage: Storage) -> None:
        self.backlog, self.hardware, self.storage = backlog, hardware, storage
        self.post = Queue(actor_options={"num_cpus": 0, "max_restarts": -1})
        self.running: dict[Any, Trial] = {}
        self.stranded = False
        self.bundles = once(_bundles)
        self.weights = {
            name: (cache.file_digest(path) + path.suffix, ray.put(path.read_bytes()))
            for name, path in weights.found.items()
        }

    def run(self) -> Ended:
        try:
            while self.backlog.waiting or self.running:
                while following := self.backlog.take(len(self.running)):
                    self._send(following)
                done, _ = ray.wait(list(self.running), timeout=1)
                self._keep_checkpoints()
                if not done:
                    self._tell_if_stranded()
                for reference in done:
                    trial = self.running.pop(reference)
                    if (result := self._result_of(reference, trial)) is not None:
                        yield trial, result
        finally:
            for reference in self.running:
                ray.cancel(reference, force=True)

    def _send(self, trial: Trial) -> None:
        threads, gpus = self.hardware.runtime.threads, len(self.hardware.gpus)
        # A share of a GPU for each, which grows as the workers become fewer.
        share = 1 / -(-self.backlog.workers // gpus) if gpus else 0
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

    def _result_of(self, reference: Any, trial: Trial) -> Record | BaseException | None:
        try:
            sent_back: tuple[Record, dict[str, bytes]] = ray.get(reference)
        except RayTaskError as error:
            if isinstance(error.cause, InputError):
                raise error.cause from None
            return self.backlog.failed(trial, error.cause, died=False)
        except OutOfMemoryError:
            return self.backlog.failed(trial, MemoryError(), died=True)
        except RayError as error:
            return self.backlog.failed(trial, error, died=True)
        record, files = sent_back
        self._keep_weights(trial, files)
        self.backlog.succeeded()
        return record

    def _tell_if_stranded(self) -> None:
        """Ray waits for a node without a word. One may yet come, so the run goes on."""
        stranded = not able_nodes(self.hardware.runtime.threads, bool(self.hardware.gpus))
        if stranded and not self.stranded:
            log.warning("No node is left that can run a trial. Add one, or stop with Ctrl-C.")
        self.stranded = stranded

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
