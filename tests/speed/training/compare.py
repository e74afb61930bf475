"""Train the same networks for the same steps three ways, from files to predictions.

    python tests/speed/training/compare.py [--device cuda] [--sizes smoke] [SUITE...]

Each way is a fresh process with empty caches, so start-up and compilation count. covbench goes
first, and the other two get its settings and folds. It also audits the data, runs its shortcut
baselines and writes its report, which they do not.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import pandas as pd
import psutil
from sklearn.metrics import roc_auc_score

from covbench.datamodules.boxes import boxes_from_mask
from covbench.datamodules.phantom.scans import phantom_scans
from covbench.datamodules.phantom_files import write_phantom

HERE = Path(__file__).parent
METHODS = {
    "seven-layer": "stochastic-pooling",
    "chexnet": "densenet121-scratch",
    "multisite": "sepnorm-contrastive",
    "nia": "nia-network",
}
STEPS = {
    "cpu": {"seven-layer": 40, "chexnet": 60, "multisite": 5, "nia": 3},
    "cuda": {"seven-layer": 300, "chexnet": 150, "multisite": 100, "nia": 60},
}
"""Of the papers' thousands: what lets the slowest way end in a few minutes."""


def write_data(folder, suite, options):
    """Two sites of the phantom as PNG files. A detector takes seconds to test one, so has few."""
    patients, slices, size = (24, 4, 128) if options.sizes == "smoke" else (8, 2, 512)
    if suite == "nia":
        patients, slices = 8, 1
    scans = [scan for scan in phantom_scans(1, patients, slices, size) if scan.site != "site-c"]
    if suite == "nia":
        ill = [scan for scan in scans if scan.masks.any()]
        scans = ill[:1] + ill[-2:]  # One direction only, as a target needs two patients.
    write_phantom(scans, folder, "png")


def covbench_arguments(suite, options):
    changes = [f"protocol.repeats={options.trials if suite == 'chexnet' else 1}"]
    if suite == "nia":
        changes += ["weights=none", "frozen_norms=true"]
    elif suite != "chexnet":
        changes += [f"protocol.folds={options.trials}"]
    if options.sizes == "paper":
        changes += [f"steps={options.steps or STEPS[options.device][suite]}", "epochs=null"]
    chosen = ["--suite", suite, "--methods", METHODS[suite], "--budget", options.sizes]
    return [*chosen, "--device", options.device, *(f"--set={change}" for change in changes)]


def measured(command, folder):
    """Return a command's seconds, and the most gigabytes that it took from an idle machine."""
    caches = {name: str(folder / name) for name in ("COVBENCH_CACHE", "TORCHINDUCTOR_CACHE_DIR")}
    variables = os.environ | caches | {"STEP_LOG": str(folder / "steps")}
    started, free = time.perf_counter(), [psutil.virtual_memory().available]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, *command], env=variables, stdout=log, stderr=log
        )
        while process.poll() is None:
            free.append(psutil.virtual_memory().available)
            time.sleep(0.1)
    if process.returncode:
        raise subprocess.SubprocessError((folder / "log").read_text())
    return time.perf_counter() - started, (free[0] - min(free)) / 1e9


def job_like(run, data, suite, device):
    """Return covbench's settings and folds as the usual script takes them, and its test scores."""
    row = json.loads((run / "run.json").read_bytes())["boards"][0]["rows"][METHODS[suite]]
    slices = pd.read_csv(data / "manifest.csv")
    slices["path"] = [str(data / image) for image in slices["image"]]
    masks = (cv2.imread(str(data / mask), cv2.IMREAD_GRAYSCALE) for mask in slices["mask"])
    slices["boxes"] = [boxes_from_mask(mask > 0) for mask in masks]
    keys = ["dataset", "repeat", "fold"]
    predicted = pd.read_csv(run / "predictions.csv").query(f"method == '{METHODS[suite]}'")
    folds = pd.read_csv(run / "folds.csv").merge(slices.drop(columns="patient"), on="image")
    folds = folds.merge(predicted[[*keys, "image", "score"]], how="left").fillna({"score": 0})

    def streams(rows):
        parts = rows.groupby("site") if suite in ("multisite", "nia") else [("", rows)]
        return [part.to_dict("records") for _, part in parts]

    jobs = [
        {
            "train": streams(fold.query("role == 'train'"))
            + (streams(fold.query("role == 'unlabelled'")) if suite == "nia" else []),
            "test": streams(fold.query("role == 'test'")),
        }
        for _, fold in folds.groupby(keys)
    ]
    job = {"suite": suite, "settings": row["settings"] | {"steps": row["cost"]["steps"]}}
    return job | {"folds": jobs, "device": device, "bf16": "bf16" in row["hardware"]}


def covbench_step(log):
    """Return the seconds between two steps of the machine, with its workers side by side."""
    steps = pd.read_csv(log, sep=" ", names=["worker", "trial", "time"])
    gaps = steps.groupby(["worker", "trial"])["time"].diff().groupby(steps["worker"])
    return 1 / (1 / gaps.quantile(interpolation="lower")).sum()


def compare(suite, options, folder):
    data, run, job_file = folder / "data", folder / "run", folder / "job.json"
    write_data(data, suite, options)
    arguments = ["run", *covbench_arguments(suite, options), "--data", data, "--out", run]
    costs = measured([HERE / "stopwatch.py", *arguments], folder)
    job = job_like(run, data, suite, options.device)
    job_file.write_text(json.dumps(job))
    tested = [[row for rows in fold["test"] for row in rows] for fold in job["folds"]]

    def line(way, seconds, peak, step, scores):
        aucs = [
            roc_auc_score(labels, own)
            for rows, own in zip(tested, scores, strict=True)
            if len(set(labels := [row["label"] for row in rows])) > 1
        ]
        auc = pd.Series(aucs, dtype=float)
        work = {"trials": len(tested), "steps": job["settings"]["steps"]}
        found = {"seconds": seconds, "step": step, "GB": peak, "AUC": auc.mean(), "SD": auc.std()}
        print(suite, way, found, file=sys.stderr, flush=True)
        return {"suite": suite, "way": way} | work | found

    own_scores = [[row["score"] for row in rows] for rows in tested]
    yield line("covbench", *costs, covbench_step(folder / "steps"), own_scores)
    for way in options.ways:
        costs = measured([HERE / "usual.py", job_file, way, folder / "result.json"], folder)
        yield line(way, *costs, **json.loads((folder / "result.json").read_bytes()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(METHODS))
    parser.add_argument("--device", choices=list(STEPS), default="cpu")
    parser.add_argument("--sizes", choices=["paper", "smoke"], default="paper")
    parser.add_argument("--trials", type=int, default=2, help="of each classifier")
    parser.add_argument("--steps", type=int, help="at the papers' sizes")
    parser.add_argument("--ways", nargs="*", default=["plain", "tuned"])
    options, lines = parser.parse_args(), []
    for suite in options.suites:
        with tempfile.TemporaryDirectory() as folder:
            lines += compare(suite, options, Path(folder))
    table = pd.DataFrame(lines)
    ours = table.groupby("suite")[["seconds", "step"]].transform("first")
    table[["whole ratio", "step ratio"]] = table[["seconds", "step"]] / ours
    print(table.round(3).to_string(index=False))
    for way, ratios in table.query("way != 'covbench'").groupby("way"):
        whole, step = (statistics.geometric_mean(ratios[f"{x} ratio"]) for x in ("whole", "step"))
        print(f"Against {way}, geometric mean: {whole:.2f} in all, {step:.2f} a step")


if __name__ == "__main__":
    main()
