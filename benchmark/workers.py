"""Worker processes. Each has a pool to itself, so a crash costs one trial and not the others'."""

import logging
import os
from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

import loky

from . import process
from .hardware import Hardware
from .record import Record
from .storage import Storage
from .trial import Trial

ATTEMPTS = 3
"""How often a trial may lose its process before it counts as failed."""

Ended = Generator[tuple[Trial, Record | BaseException]]
"""Each trial with its record or its error, as it ends. Closing stops all workers."""

log = logging.getLogger("covbench")


def run_trials(
    trials: Sequence[Trial], hardware: Hardware, workers: int, storage: Storage
) -> Ended:
    """Run trials in this machine's processes: fewer at once, each time that memory runs out."""
    waiting, deaths = deque(trials), Counter[str]()
    pools = {slot: _start(hardware, slot) for slot in range(min(workers, len(trials)))}
    running: dict[Future[Record], tuple[int, Trial]] = {}

    def feed() -> None:
        for slot in pools.keys() - {slot for slot, _ in running.values()}:
            if waiting:
                trial = waiting.popleft()
                running[submit(slot, trial)] = slot, trial

    def submit(slot: int, trial: Trial) -> Any:
        try:
            return pools[slot].submit(
                process.run, trial, storage.weights(trial), storage.checkpoints(trial)
            )
        except BrokenExecutor:  # Its process died while idle.
            pools[slot] = _start(hardware, slot)
            return submit(slot, trial)

    def tries_again(slot: int, trial: Trial, error: BaseException) -> bool:
        # A failure can leave a CUDA context or the heap in any state.
        pools.pop(slot).shutdown(kill_workers=True)
        if out_of_memory(error) and pools:
            log.warning("A worker ran out of memory or was killed. Going on with %d.", len(pools))
            return True
        pools[slot] = _start(hardware, slot)
        deaths[trial.id] += 1
        return isinstance(error, BrokenExecutor) and deaths[trial.id] < ATTEMPTS

    try:
        feed()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, trial = running.pop(future)
                again = (error := future.exception()) and tries_again(slot, trial, error)
                if again:
                    waiting.appendleft(trial)
                feed()
                if not again:
                    yield trial, _explained(error) if error else future.result()
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=True)


def out_of_memory(error: BaseException) -> bool:
    """Recognise Python's error, torch's on either device, and the kernel's way of saying it."""
    signs = ("out of memory", "can't allocate memory", "SIGKILL")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def _explained(error: BaseException) -> BaseException:
    if out_of_memory(error):
        return MemoryError("it does not fit even alone; lower its pixels or batch_size")
    if isinstance(error, BrokenExecutor):
        return RuntimeError(f"its process crashed {ATTEMPTS} times")
    return error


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
