"""Make the project's drift baseline, then try the gate on fresh seeds and on planted faults.

    python tests/calibration/calibrate_gate.py [FOLDER]

writes .ci/baseline.json and prints the table of docs/drift.md. Runs are kept in FOLDER, if given,
so that an interrupted calibration goes on where it stopped. Exit status 1 if the gate errs.
"""

import logging
import sys
import tempfile
import warnings
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import torch

from covbench.benchmark import Request, execute, make_plan
from covbench.benchmark.gate import check_runs, update_baseline
from covbench.benchmark.run_folder import RunFolder
from covbench.benchmark.runner import pending_trials
from covbench.datamodules.protocols import CrossValidation
from covbench.datamodules.seven_layer import SevenLayerDataModule
from covbench.reports.drift.check import exit_status

BASELINE = Path(__file__).parents[2] / ".ci/baseline.json"
PRECISIONS = ("bf16", "fp32")


def run(out, seed, precision="bf16", overrides=()):
    """Train in this process, which saves a start-up for each seed and lets a fault be planted."""
    options = {"seed": seed, "precision": precision, "overrides": overrides, "device": "cpu"}
    plan = make_plan(Request(suite="seven-layer", budget="smoke", out=out, **options))
    out.mkdir(parents=True, exist_ok=True)
    for trial in pending_trials(plan):
        RunFolder(out).write_record(trial.id, trial.run())
    return execute(plan).path


def altered(method, alter):
    """Pass the batches that a method of the DataModule makes through `alter`."""
    make = getattr(SevenLayerDataModule, method)
    return patch.object(SevenLayerDataModule, method, lambda *given: alter(make(*given)))


def split_by_slice():
    deal = CrossValidation.experiments
    return patch.object(
        CrossValidation, "experiments", lambda protocol, cohort, _: deal(protocol, cohort, "paper")
    )


FAULTS = {
    "Labels swapped in training": (
        altered("training_batch", lambda batch: batch._replace(labels=1 - batch.labels)),
        [],
    ),
    "Learning rate 0": (nullcontext(), ["learning_rate=0"]),
    "Test images not divided by 255": (
        altered("evaluation_batch", lambda batch: batch._replace(images=batch.images * 255)),
        [],
    ),
    "Test images scaled to -1..1, not 0..1": (
        altered("evaluation_batch", lambda batch: batch._replace(images=batch.images * 2 - 1)),
        [],
    ),
    "Patients split across folds": (split_by_slice(), []),
}


def show(title, runs):
    """Print a line of the table, and return how many of the runs fail the gate."""
    checks = [check_runs([each], BASELINE) for each in runs]
    failed = sum(exit_status(findings) == 1 for findings in checks)
    found = [finding for findings in checks for finding in findings]
    changes = [finding.change for finding in found if finding.change]
    largest = max(abs(now - baseline) / tolerance for baseline, now, tolerance in changes)
    reasons = ", ".join(sorted({finding.status for finding in found if finding.failed}))
    print(f"| {title} | {failed} of {len(runs)} | {largest:.2f} | {reasons} |", flush=True)
    return failed


def main(folder):
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
    # Half in each precision, so that the spread includes what a processor's choice of it adds.
    seeds = [run(folder / f"seed-{seed}", seed, PRECISIONS[seed % 2]) for seed in range(1, 21)]
    update_baseline(seeds, BASELINE)
    print("| Code | Runs that fail | Largest change, in tolerances | Reported as |")
    mistakes = 0
    for precision in PRECISIONS:
        fresh = [run(folder / f"{precision}-{seed}", seed, precision) for seed in range(101, 111)]
        mistakes += show(f"Unchanged, {precision}", fresh)
    for number, (title, (fault, overrides)) in enumerate(FAULTS.items()):
        with fault:
            faulty = run(folder / f"fault-{number}", 0, overrides=overrides)
        mistakes += 1 - show(title, [faulty])
    return bool(mistakes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch)))
