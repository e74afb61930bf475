"""Where trials run, in what precision, and how many at once."""

import platform
import re
from dataclasses import dataclass

import loky
import psutil
import torch

from .errors import InputError
from .methods.base import Runtime
from .request import Budget, Request

GIB = 2**30
WORKERS_A_GPU = 12
"""Small networks keep a core busy launching kernels long before they fill a GPU."""


@dataclass(frozen=True)
class Hardware:
    """The devices of a run, all of one kind."""

    runtime: Runtime
    processor: str
    cores: int
    memory: int
    """Bytes that are free."""
    gpus: tuple[int, ...] = ()
    gpu_memory: int = 0
    """Bytes of the smallest GPU."""

    @classmethod
    def choose(cls, request: Request) -> "Hardware":
        if request.ray is not None:
            from .cluster.connection import cluster_hardware

            return cluster_hardware(request)
        gpus, cores = _gpus(request.device), loky.cpu_count()
        native = _has_native_bf16(gpus)
        bf16 = native if request.precision == "auto" else request.precision == "bf16"
        cards = [torch.cuda.get_device_properties(gpu) for gpu in gpus]
        return cls(
            Runtime("cuda" if gpus else "cpu", bf16, request.threads),
            f"{len(cards)} x {cards[0].name}" if cards else f"{cores} {platform.machine()} cores",
            cores,
            psutil.virtual_memory().available,
            gpus,
            min((card.total_memory for card in cards), default=0),
        )

    def budget(self, request: Request) -> Budget:
        """Return the request's budget, or else the one that suits its data on this hardware."""
        return request.budget or ("paper" if request.data and self.gpus else "quick")

    def workers(self, budget: Budget, detectors: bool) -> int:
        """Return how many trials the cores and the memory carry at once."""
        heavy = budget == "paper"
        gibibytes = (8 if detectors else 5) if heavy and not self.gpus else 3
        limits = [self.cores // self.runtime.threads, self.memory // (gibibytes * GIB)]
        if self.gpus:
            share = min(WORKERS_A_GPU, max(1, self.gpu_memory // ((8 if heavy else 3) * GIB)))
            limits.append(share * len(self.gpus))
        return max(1, int(min(limits)))

    def speed_up(self, workers: int) -> int:
        """Guess how much faster than one these workers are. Processes take turns on a GPU."""
        return min(workers, 3 * len(self.gpus)) if self.gpus else workers

    def __str__(self) -> str:
        return f"{self.processor}, {'bf16' if self.runtime.bf16 else 'fp32'}"


def _gpus(device: str) -> tuple[int, ...]:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f'--device is "{device}". Give auto, cpu, cuda or cuda:N.')
    present = () if device == "cpu" else tuple(range(torch.cuda.device_count()))
    chosen = tuple(gpu for gpu in present if device in ("auto", "cuda", f"cuda:{gpu}"))
    if device.startswith("cuda") and not chosen:
        raise InputError(
            f"--device is {device}, but PyTorch sees {len(present)} GPUs. Use --device auto."
        )
    return chosen


def _has_native_bf16(gpus: tuple[int, ...]) -> bool:
    """Emulated bf16 is several times slower than fp32."""
    if gpus:
        return all(torch.cuda.get_device_capability(gpu) >= (8, 0) for gpu in gpus)
    return bool(torch.cpu._is_avx512_bf16_supported())
