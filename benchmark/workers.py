"""Worker processes. Each has a pool to itself, so a crash costs one trial and not the others'."""

import logging
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from pathlib import Path
from typing import Any

import loky
import psutil

from .hardware import Hardware
from .record import Record
from .trial import Trial


def run_trials(
    trials: Sequence[Trial],
    hardware: Hardware,
    workers: int,
    weights_folder: Callable[[Trial], Path | None],
) -> Generator[tuple[Trial, Record | BaseException]]:
    """Yield each trial with its record or its error as it ends. Closing stops all workers."""
    waiting = deque(trials)
    pools = [_start(hardware, slot) for slot in range(min(workers, len(trials)))]
    running: dict[Future[Record], tuple[int, Trial]] = {}

    def feed(slot: int) -> None:
        if waiting:
            trial = waiting.popleft()
            running[pools[slot].submit(trial.run, weights_folder(trial))] = slot, trial

    try:
        for slot in range(len(pools)):
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, trial = running.pop(future)
                if error := future.exception():
                    # A failure can leave a CUDA context or the heap in any state.
                    pools[slot].shutdown(kill_workers=True)
                    pools[slot] = _start(hardware, slot)
                if isinstance(error, BrokenExecutor):
                    error = RuntimeError("its process died; if memory ran out, lower --workers")
                feed(slot)
                yield trial, error or future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _start(hardware: Hardware, slot: int) -> Any:
    threads = str(hardware.runtime.threads)
    libraries = ("OMP", "MKL", "OPENBLAS")
    environment = {f"{library}_NUM_THREADS": threads for library in libraries} | {
        "OPENCV_FOR_THREADS_NUM": threads,
        # glibc would hand each freed activation back to the kernel, and fault it in again.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(2**34),
        "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**60),  # Or loky restarts a worker for keeping it.
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
        "CUDA_VISIBLE_DEVICES": _visible_gpu(hardware.gpus, slot),
    }
    return loky.ProcessPoolExecutor(
        1, initializer=_prepare, initargs=(os.getpid(),), env=environment
    )


def _visible_gpu(gpus: Sequence[int], slot: int) -> str:
    if not gpus:
        return ""
    gpu, allowed = gpus[slot % len(gpus)], os.environ.get("CUDA_VISIBLE_DEVICES")
    return allowed.split(",")[gpu] if allowed else str(gpu)


def _prepare(parent: int) -> None:
    import pytorch_lightning  # It sets its own log level when first imported.
    import torch

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=_exit_with, args=(psutil.Process(parent),), daemon=True).start()
    for name in (pytorch_lightning.__name__, "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
    if torch.cuda.is_available():
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def _exit_with(parent: psutil.Process) -> None:
    """Leave no worker training on after the run was killed."""
    while parent.is_running() and os.getppid() == parent.pid:
        time.sleep(1)
    os._exit(1)
