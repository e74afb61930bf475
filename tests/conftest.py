import os
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile(
    "covbench", derandomize=True, max_examples=25, deadline=None, database=None
)
settings.load_profile("covbench")


@pytest.fixture(scope="session", autouse=True)
def _sealed_off(tmp_path_factory):
    """Keep the tests out of the user's caches and off the network, one thread to a process."""
    home = tmp_path_factory.mktemp("caches")
    os.environ.update(
        COVBENCH_CACHE=str(home / "covbench"), XDG_CACHE_HOME=str(home), COLUMNS="200"
    )


def pytest_configure():
    # Read when the libraries are imported, which is before any fixture runs.
    os.environ.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # With this, Ray's nodes and drivers take loopback for their address.
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")


@pytest.fixture(scope="session")
def phantom():
    """Three sites of twelve patients, with two slices each."""
    from covbench.datamodules import phantom_cohort

    return phantom_cohort(patients=12, slices=2, size=64)


@pytest.fixture(scope="session")
def covbench():
    """Run the real command line in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "covbench.benchmark", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture
def in_this_process(monkeypatch):
    """Spare a run the start of its workers."""

    def run_trials(trials, hardware, workers, storage):
        return ((trial, trial.run(storage.weights(trial))) for trial in trials)

    monkeypatch.setattr("covbench.benchmark.runner.run_trials", run_trials)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
