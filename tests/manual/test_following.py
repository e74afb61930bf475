"""The manual's commands and Python blocks, read from the pages and run."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")

SHORT = "--suite seven-layer --methods max-pooling --budget smoke --set protocol.folds=2"


def aucs(run):
    results = pd.read_csv(Path(run, "results.csv")).query("metric == 'auc' and site == 'all'")
    return results.drop_duplicates("method").set_index("method")["mean"]


def test_own_scans_are_inspected_validated_elsewhere_and_converted(reader):
    reader.follow("data.md", {"^run": SHORT})

    inspected = reader.output_of("data inspect")
    assert "24 slices" in inspected
    assert Path(inspected.rpartition("chests: ")[2].strip()).read_bytes().startswith(b"\x89PNG")
    diagnoses = pd.read_excel("diagnoses.xlsx").set_index("Patient ID")["Diagnosis"] == "COVID-19"
    for table in ("runs/export-smoke/predictions.csv", "converted/manifest.csv"):
        assert pd.read_csv(table).groupby("patient")["label"].all().to_dict() == diagnoses.to_dict()
    assert len(list(Path("converted").rglob("*.png"))) == 24

    folds = pd.read_csv("runs/ours-smoke/folds.csv").query("dataset.str.contains(' to ')")
    tested = folds.query("role == 'test'")["patient"].str.rpartition("/")[2]
    assert set(tested) == set(pd.read_csv("theirs.csv")["Patient ID"])


def test_the_phantom_is_written_and_read_back(reader):
    shutil.copytree("scans", "data")
    reader.follow("public-data.md", {"^run": SHORT, "phantom": "--patients 2 --size 48"})

    assert len(list(Path("trial").glob("*/IM*"))) == 3 * 2 * 4
    assert pd.read_csv("runs/trial-smoke/predictions.csv")["patient"].nunique() == 3 * 2
    assert "Generated phantom" in reader.output_of("run --suite seven-layer --data trial/")


def test_the_audit_names_a_picture_under_both_labels(reader, phantom):
    from PIL import Image

    from covbench.datamodules import cache

    for name in ("COVID", "non-COVID"):
        Path("data/covid-ct", name).mkdir(parents=True)
    for number, row in enumerate(phantom.slices.iloc[::2].itertuples()):
        name = "COVID" if row.label else "non-COVID"
        Image.fromarray(cache.load(row.digest)).save(f"data/covid-ct/{name}/{number}.png")
    shutil.copytree("data/covid-ct", "data/sars-cov-2-ct")
    planted = min(Path("data/covid-ct/COVID").iterdir())
    shutil.copy(planted, "data/covid-ct/non-COVID/copy.png")
    reader.follow("audit.md", {"^run --suite chexnet": "--set protocol.repeats=1"})

    assert "2 slices show 1 picture under both labels" in reader.output_of("audit")
    listed = pd.read_csv("runs/covid-ct-quick/audit.csv").query("kind == 'conflicting-labels'")
    assert set(listed["image"]) == {f"COVID/{planted.name}", "non-COVID/copy.png"}
    shortcuts = aucs("runs/sars-cov-2-ct-quick").index
    assert len(shortcuts) == 5
    assert shortcuts.str.startswith("shortcut-").all()


def test_a_model_and_predictions_made_elsewhere_join_the_board(reader, phantom):
    labels = phantom.slices.set_index("image")["label"]
    noisy = 0.2 * labels + np.random.default_rng(0).uniform(0, 0.8, len(labels))
    reader.notebook["my_scores"] = lambda tests: tests["image"].map(noisy)
    reader.follow("own-model.md")

    scored = aucs("runs/phantom-smoke")
    assert {"MyNet", "stochastic-pooling"} < set(scored.index)
    assert scored["keras-effnet"] == pytest.approx(roc_auc_score(labels, noisy), abs=1e-4)


def test_a_trained_model_scores_new_scans_and_is_exported(reader):
    import onnxruntime

    # The seven-layer CNN needs no download, and is far quicker to export.
    reader.follow("models.md", {"densenet121": "--method max-pooling", "^train": "--budget smoke"})

    for folder in ("new-scores", "my-scores"):
        slices, scans = (pd.read_csv(f"{folder}/{name}.csv") for name in ("predictions", "scans"))
        assert (len(slices), len(scans)) == (6, 3)
        means = slices.groupby("scan")["score"].mean()[scans["scan"]]
        np.testing.assert_allclose(scans["score"], means, atol=1e-6)
        assert len(list(Path(folder, "overlays").rglob("*.png"))) == 6
    session = onnxruntime.InferenceSession("densenet.onnx", providers=["CPUExecutionProvider"])
    size = json.loads(session.get_modelmeta().custom_metadata_map["covbench"])["framing"]["size"]
    (scores,) = session.run(["score"], {"slices": np.ones((7, 1, size, size), np.float32)})
    assert scores.shape == (7,)
    assert ((scores > 0) & (scores < 1)).all()


def test_a_slurm_array_merges_into_the_whole_run_and_that_with_another(reader):
    shutil.copytree("scans", "data")
    job = next(text for _, text in reader.blocks("clusters.md") if "#SBATCH" in text)
    assert job.startswith("#!")  # Or sbatch refuses it.
    short = {"^run": f"{SHORT} --precision fp32"}
    reader.type(f"for SLURM_ARRAY_TASK_ID in $(seq 2 8); do\n{job}done", short)
    reader.follow("clusters.md", short, shell="SLURM_ARRAY_TASK_ID=1")
    reader.type("covbench run --data data --out runs/laptop", short)
    whole = Path("runs/whole/predictions.csv").read_text()
    assert whole == Path("runs/laptop/predictions.csv").read_text()

    reader.type("covbench run --data data --out runs/cluster --split paper", short)
    reader.follow("leaderboard.md")
    assert Path("runs/whole/predictions.csv").read_text() == whole
    assert set(pd.read_csv("runs/both/results.csv")["split"]) == {"patient", "paper"}


def test_a_baseline_from_seeds_passes_a_run_of_one_of_them(reader):
    reader.follow("drift.md", {"^run": SHORT}, shell="seq() { echo 0 1; }")

    (board,) = json.loads(Path("baseline.json").read_text())["boards"]
    seeds = [aucs(f"runs/seed-{seed}")["max-pooling"] for seed in (0, 1)]
    assert board["methods"]["max-pooling"]["auc"]["mean"] == pytest.approx(np.mean(seeds), abs=1e-4)
    assert "max-pooling.auc" in Path("summary.md").read_text(encoding="utf-8")
    junit = ElementTree.parse("drift.xml")
    assert junit.findall(".//testcase")
    assert not junit.findall(".//failure")


def test_the_suite_files_are_read(reader):
    from covbench.benchmark import Request, make_plan

    suite, transforms = (text for kind, text in reader.blocks("suites.md") if kind == "yaml")
    Path("examples/own.yaml").write_text(suite)
    reader.type("covbench list --suite examples/own.yaml")
    listed = {line.split()[0] for line in reader.output_of("list").splitlines()}
    assert {"convnext", "mine", "l2-pooling"} < listed
    assert "max-pooling" not in listed

    Path("own.yaml").write_text(f"name: own\nextends: seven-layer\n{transforms}")
    (planned,) = make_plan(Request(suite="own.yaml", budget="smoke")).boards
    assert len(planned.board.rows["max-pooling"].settings["transforms"]) == 3


def test_a_notebook_benchmarks_trains_and_predicts(reader):
    reader.follow("python.md")
    assert {"trees", "resnet", "MyNet"} < set(aucs("runs/api").index)
    assert json.loads(Path("my-net/model.json").read_text())["method"] == "MyNet"


def test_a_papers_pair_runs_under_a_plain_trainer(reader):
    (script,) = (text for kind, text in reader.blocks("architecture.md") if kind == "python")
    exec(script.replace("steps=200", "steps=2"), reader.notebook)

    trainer = reader.notebook["trainer"]
    assert trainer.global_step == 2
    assert any("auc" in name for name in trainer.callback_metrics)
