"""Time `covbench predict` on one slice, on a 300-slice DICOM series, and on several series.

    python tests/speed/predict.py [--series 5] [--methods stochastic-pooling densenet121-scratch]

Slices have 512 px. Each model has its size at budget quick on real data; two steps of training
are enough, as speed does not depend on the weights. Memory is the largest process's peak.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from covbench.datamodules.phantom.scans import phantom_scans
from covbench.datamodules.phantom_files import write_phantom

SLICES, DISTINCT = 300, 10


def covbench(*arguments):
    """Return the wall seconds, CPU seconds and megabytes of a command with its workers."""
    command = [sys.executable, "-m", "covbench.benchmark", *map(str, arguments)]
    started = time.perf_counter()
    _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3


def measure(home, methods, series):
    write_phantom(phantom_scans(patients=2, slices=1), home / "training", "png")
    scan = next(phantom_scans(slices=DISTINCT, size=512))
    scan = scan._replace(hounsfield=scan.hounsfield.repeat(SLICES // DISTINCT, 0))
    write_phantom((scan._replace(patient=f"p{n}") for n in range(series)), home / "scans", "dicom")
    inputs = {1: "scans/p0/IM0150", SLICES: "scans/p0", SLICES * series: "scans"}
    for method in methods:
        model = home / method
        options = f"--method={method}", "--budget=quick", "--set=steps=2"
        covbench("train", *options, "--data", home / "training", "--out", model)
        for count, path in inputs.items():
            wall, cpu, peak = covbench("predict", model, home / path, "--out", f"{model}-{count}")
            print(f"{method}, {count} slices: {wall:.1f} s, {cpu:.1f} s CPU, {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=5)
    parser.add_argument(
        "--methods", nargs="+", default=["stochastic-pooling", "densenet121-scratch"]
    )
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COVBENCH_CACHE"] = str(Path(scratch, "cache"))
        measure(Path(scratch), chosen.methods, chosen.series)
