"""How a process that runs trials is set up, on this machine or a cluster's."""

import gc
import os
import signal
import threading
import time
from functools import cache
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from pathlib import Path

    from .checkpoints import Checkpoints
    from .record import Record
    from .trial import Trial

FEWEST_NEW_OBJECTS = 100_000


def collect_rarely() -> None:
    """Spare the garbage collector its passes over the libraries: a quarter of their import time."""
    gc.set_threshold(FEWEST_NEW_OBJECTS)


def environment(threads: int) -> dict[str, str]:
    """Return the variables that must be set before the process starts."""
    libraries = ("OMP", "MKL", "OPENBLAS")
    return {f"{library}_NUM_THREADS": str(threads) for library in libraries} | {
        "OPENCV_FOR_THREADS_NUM": str(threads),
        # glibc would hand each freed activation back to the kernel, and fault it in again.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(2**34),
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    }


@cache
def prepare() -> None:
    """Import the training libraries, quietened and made repeatable."""
    collect_rarely()
    import torch

    from .quiet import hush

    hush()
    if torch.cuda.is_available():
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def run(trial: "Trial", weights: "Path | None", checkpoints: "Checkpoints") -> "Record":
    _collect_as_usual()
    return trial.run(weights, checkpoints)


@cache
def _collect_as_usual() -> None:
    """Stop sparing it: the first trial's libraries are in, and later garbage may hold tensors."""
    gc.freeze()
    gc.set_threshold(1000)


def serve(parent: int) -> None:
    """Prepare a worker of a run on this machine."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    prepare()
    from tqdm import tqdm

    # Its own lock is one between processes, of which Python warns once this one is stopped.
    tqdm.set_lock(threading.RLock())


def _exit_with(parent: int) -> None:
    """Leave no worker training on after the run was killed."""
    while psutil.pid_exists(parent) and os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
