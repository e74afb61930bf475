"""Joining a cluster, and asking its nodes what they are."""

import logging
import os
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .. import process
from ..errors import InputError
from ..hardware import Hardware
from ..request import Request

PATIENCE = 10
"""Seconds. Ray itself would knock at a wrong address for minutes."""


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Connect, unless this process already is."""
    if ray.is_initialized():
        yield
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        if address != "auto":
            place = urlsplit(address if "//" in address else f"//{address}")
            if not (place.hostname and place.port):
                raise ValueError("it has no port")
            socket.create_connection((place.hostname, place.port), PATIENCE).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"--ray {address}: no cluster answers there ({error}). "
            "Give the HOST:PORT that `ray start --head` printed, ray://HOST:PORT, or auto."
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def task(function: Any, threads: int, **options: Any) -> Any:
    """Return a function that runs on a node, in a process set up as a local worker is."""
    environment = {"env_vars": process.environment(threads)}
    # With a GPU, Ray would otherwise start a new process, and import torch, for each call.
    return ray.remote(max_calls=0)(function).options(runtime_env=environment, **options).remote


def able_nodes(threads: int, gpus: bool) -> dict[str, dict[str, float]]:
    """Return the resources of each node that can run a trial, by its ID."""
    return {
        node["NodeID"]: node["Resources"]
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"]
        and node["Resources"].get("CPU", 0) >= threads
        and ("GPU" in node["Resources"] or not gpus)
    }


def cluster_hardware(request: Request) -> Hardware:
    """Describe the nodes that will run trials: those with a GPU, unless the CPU was asked for."""
    if request.device not in ("auto", "cpu", "cuda"):
        raise InputError(f"--device is {request.device}. With --ray, give auto, cpu or cuda.")
    with joined(str(request.ray)):
        gpus = request.device != "cpu" and "GPU" in ray.cluster_resources()
        if request.device == "cuda" and not gpus:
            raise InputError("--device is cuda, but the cluster has no GPU. Use --device auto.")
        if not (nodes := able_nodes(request.threads, gpus)):
            raise InputError(f"No node of the cluster offers {request.threads} cores.")
        local = replace(request, ray=None, models=(), device="cuda" if gpus else "cpu")
        asked = [
            task(
                _own_hardware,
                request.threads,
                num_cpus=0,
                num_gpus=0.01 * gpus,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
            )(local)
            for node in nodes
        ]
        try:
            found: list[Hardware] = ray.get(asked)
        except ray.exceptions.RayError as error:
            raise InputError(f"A node cannot run covbench. Install it on each.\n{error}") from error
    kinds = Counter(each.processor for each in found)
    return Hardware(
        # One precision for all, or a trial's result would depend on where it lands.
        min(each.runtime for each in found),
        ", ".join(f"{count} x ({kind})" for kind, count in sorted(kinds.items())),
        cores=int(sum(node["CPU"] for node in nodes.values())),
        memory=int(sum(node.get("memory", 0) for node in nodes.values())),
        gpus=tuple(range(int(sum(node["GPU"] for node in nodes.values())))) if gpus else (),
        gpu_memory=min(each.gpu_memory for each in found),
    )


def _own_hardware(request: Request) -> Hardware:
    return Hardware.choose(request)
