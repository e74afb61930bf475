"""Time the commands that train nothing: python tests/speed/commands.py RUN

RUN is a finished `covbench run --suite all` on the phantom. It works on a copy.
"""

import shutil
import subprocess
import sys
import tempfile
import time

COMMANDS = [
    "--help",
    "list",
    "report run",
    "run --suite all --dry-run --out run",
    "run --suite all --out run",
    "check run --baseline baseline.json --update",
    "check run --baseline baseline.json",
    "data phantom export --format dicom",
    "data inspect export --labels export/labels.csv",
    "audit export --labels export/labels.csv",
]

with tempfile.TemporaryDirectory() as folder:
    shutil.copytree(sys.argv[1], f"{folder}/run")
    for command in COMMANDS:
        started = time.perf_counter()
        words = [sys.executable, "-m", "covbench.benchmark", *command.split()]
        subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print(f"| `covbench {command}` | {time.perf_counter() - started:.1f} s |", flush=True)
