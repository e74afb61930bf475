"""Time and peak memory of a first audit, on generated scans without patient IDs.

python tests/speed/audit.py 3000
python tests/speed/audit.py 30000 --size 64
"""

import argparse
import os
import resource
import tempfile
import time

import cv2
import numpy as np

from covbench.datamodules import cache
from covbench.datamodules.audit.auditing import audit
from covbench.datamodules.cohort import Cohort, Slice, table
from covbench.datamodules.patients import with_patients

SLICES_A_SCAN = 20


def generated(count, size):
    """Scans whose slices share an outline, so that every shortlisted pair needs a close look."""
    random = np.random.default_rng(0)

    def field(cells):
        return cv2.resize(random.normal(size=(cells, cells)), (size, size))

    for number in range(count):
        if number % SLICES_A_SCAN == 0:
            outline = 120 + 80 * np.tanh(3 * field(10))
        picture = (outline + 5 * field(size // 4) + 3 * field(size)).clip(0, 255).astype(np.uint8)
        label = int(number >= count // 2)
        yield Slice(str(number), cache.store(picture), label, "site", width=size, height=size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slices", type=int)
    parser.add_argument("--size", type=int, default=256)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COVBENCH_CACHE"] = folder
        cohort = Cohort("generated", table(generated(options.slices, options.size)))
        for turn in ("first", "repeated"):
            wall, cpu = time.perf_counter(), time.process_time()
            kinds = [finding.kind for finding in audit(with_patients(cohort))]
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(f"{turn} audit: {wall:.1f} s, {cpu:.1f} s of CPU; found {kinds}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
