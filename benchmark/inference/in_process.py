"""Running a method in this very process, on every core."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import loky
import torch

from ..errors import InputError
from ..hardware import Hardware
from ..quiet import quietly
from ..request import Request

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Do for a command's own process what a worker's environment does: spare a third of the time.

    It cannot be undone, so it is not for a notebook's.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**30)


def every_core(request: Request) -> Hardware:
    if request.device.startswith("cuda:"):
        raise InputError(
            f"--device is {request.device}. Give cuda, and pick the GPU with CUDA_VISIBLE_DEVICES."
        )
    return Hardware.choose(replace(request, threads=loky.cpu_count()))


@contextmanager
def working(threads: int) -> Iterator[None]:
    """Use these threads, quietly; then leave a notebook as it was."""
    with ExitStack() as restore, quietly():
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        # So that collecting after each batch need not pass over the libraries.
        gc.freeze()
        restore.callback(gc.unfreeze)
        yield
