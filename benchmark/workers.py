"""Worker processes. Each has a pool to itself, so a crash costs one trial and not the others'."""

import os
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

import loky

from . import process
from .backlog import Backlog, Ended
from .hardware import Hardware
from .record import Record
from .storage import Storage
from .trial import Trial


def run_trials(
    trials: Sequence[Trial], hardware: Hardware, workers: int, storage: Storage
) -> Ended:
    """Run trials in this machine's processes."""
    backlog = Backlog(trials, workers)
    pools: dict[int, Any] = {}
    running: dict[Future[Record], tuple[int, Trial]] = {}

    def feed() -> None:
        busy, slots = {slot for slot, _ in running.values()}, set(range(backlog.workers))
        for slot in pools.keys() - busy - slots:  # An idle worker keeps its memory.
            stop(slot)
        for slot in sorted(slots - busy):
            if trial := backlog.take(len(running)):
                running[submit(slot, trial)] = slot, trial

    def submit(slot: int, trial: Trial) -> Any:
        if slot not in pools:
            pools[slot] = _start(hardware, slot)
        try:
            return pools[slot].submit(
                process.run, trial, storage.weights(trial), storage.checkpoints(trial)
            )
        except BrokenExecutor:  # Its process died while idle.
            stop(slot)
            return submit(slot, trial)

    def stop(slot: int) -> None:
        pools.pop(slot).shutdown(kill_workers=True)

    def result_of(future: Future[Record], slot: int, trial: Trial) -> Record | BaseException | None:
        if error := future.exception():
            stop(slot)  # A failure can leave a CUDA context or the heap in any state.
            return backlog.failed(trial, error, died=isinstance(error, BrokenExecutor))
        backlog.succeeded()
        return future.result()

    try:
        feed()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, trial = running.pop(future)
                result = result_of(future, slot, trial)
                feed()
                if result is not None:
                    yield trial, result
    finally:
        for slot in list(pools):
            stop(slot)


def _start(hardware: Hardware, slot: int) -> Any:
    environment = process.environment(hardware.runtime.threads) | {
        "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**60),  # Or loky restarts a worker that keeps its memory.
        "CUDA_VISIBLE_DEVICES": _visible_gpu(hardware.gpus, slot),
    }
    return loky.ProcessPoolExecutor(
        1, initializer=process.serve, initargs=(os.getpid(),), env=environment
    )


def _visible_gpu(gpus: Sequence[int], slot: int) -> str:
    if not gpus:
        return ""
    gpu, allowed = gpus[slot % len(gpus)], os.environ.get("CUDA_VISIBLE_DEVICES")
    return allowed.split(",")[gpu] if allowed else str(gpu)
