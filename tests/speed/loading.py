"""Time the reading of a DICOM export with a label sheet: first load, second load, and memory.

    python tests/speed/loading.py 3000 30000 [--size 512]

Every scan has 30 slices that show lung, so each slice is measured, decoded and kept.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from covbench.datamodules.phantom.scans import phantom_scans
from covbench.datamodules.phantom_files import ct_slice

SLICES_A_SCAN = 30
LOAD = "import sys, covbench.datamodules as d; print(len(d.read_cohorts(sys.argv[1])[0]))"


def write_export(folder, slices, size):
    data = ct_slice(next(phantom_scans(slices=1, size=size)), 0)
    pixels = data.pixel_array.copy()
    patients = range(slices // SLICES_A_SCAN)
    for patient in patients:
        (folder / f"{patient:05}").mkdir(parents=True)
        data.PatientID, data.SeriesInstanceUID = f"{patient:05}", f"1.2.{patient + 1}"
        for number in range(SLICES_A_SCAN):
            # Each slice differs, or the cache would keep just one.
            pixels[0, :16] = 1000 * np.array([*f"{patient * SLICES_A_SCAN + number:016b}"], int)
            data.PixelData, data.ImagePositionPatient = pixels.tobytes(), [0, 0, -number]
            data.save_as(folder / f"{patient:05}" / f"IM{number}", enforce_file_format=True)
    rows = (f"{patient},{patient % 2}\n" for patient in patients)
    (folder / "labels.csv").write_text("patient,label\n" + "".join(rows))


def load(folder, cache):
    """Return the slices, wall and CPU seconds and peak memory of a new process and its workers."""
    environment = os.environ | {"COVBENCH_CACHE": str(cache)}
    before, started, peak = sum(os.times()[2:4]), time.perf_counter(), 0
    command = [sys.executable, "-c", LOAD, folder]
    process = psutil.Popen(command, env=environment, stdout=subprocess.PIPE)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - before
    return (
        f"{int(process.stdout.read())} slices, {wall:.1f} s, {cpu:.1f} s CPU, {peak / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slices", type=int, nargs="+")
    parser.add_argument("--size", type=int, default=256)
    arguments = parser.parse_args()
    for count in arguments.slices:
        with tempfile.TemporaryDirectory() as scratch:
            write_export(Path(scratch, "export"), count, arguments.size)
            for which in ("first", "second"):
                print(which, "load:", load(Path(scratch, "export"), Path(scratch, "cache")))
