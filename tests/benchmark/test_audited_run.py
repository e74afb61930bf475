import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from covbench.benchmark import Request, execute, make_plan, report, runner, terminal
from covbench.benchmark.cli import app
from covbench.benchmark.record import Fitted, Record
from covbench.benchmark.record import Tested as Outputs
from covbench.datamodules import cache

ORIGINAL, COPY = "non-COVID/Non-Covid (1).png", "COVID/=secret [red].png"


@pytest.fixture(scope="module")
def data(phantom, tmp_path_factory):
    """The phantom as picture files, with one healthy slice mirrored among the ill ones."""
    root = tmp_path_factory.mktemp("data")
    for label, pattern in enumerate(["non-COVID/Non-Covid ({}).png", "COVID/Covid ({}).png"]):
        (root / pattern).parent.mkdir()
        for number, digest in enumerate(phantom.slices["digest"][phantom.labels == label], 1):
            Image.fromarray(cache.load(digest)).save(root / pattern.format(number))
    with Image.open(root / ORIGINAL) as picture:
        picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(root / COPY)
    return root


def pretend(trials, *_):
    """Run the shortcuts; stochastic pooling knows every label, and max pooling none."""
    for trial in trials:
        if pooling := getattr(trial.method.settings, "pooling", None):
            labels = trial.cohort.labels[trial.folds[0].test]
            outputs = Outputs(scores=labels if pooling == "stochastic" else 1 - labels, seconds=1)
            yield trial, Record(fitted=Fitted(), training_seconds=1, tested=[outputs])
        else:
            yield trial, trial.run()


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    """Both splits in one folder, with what the terminal showed."""
    out = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch, terminal.console.capture() as shown:
        patch.setattr(runner, "run_trials", pretend)
        for split in ("patient", "paper"):
            options = {"suite": "seven-layer", "budget": "smoke", "device": "cpu"}
            plan = make_plan(Request(data=[data], out=out, split=split, **options))
            terminal.show_plan(plan, [])
            outcome = execute(plan)
        terminal.show_outcome(outcome)
    return outcome, shown.get()


def test_the_command_names_the_files(data):
    printed = CliRunner().invoke(app, ["audit", str(data)])
    assert printed.exit_code == 0
    assert f"1 picture under both labels.\n    picture 1: {COPY}, {ORIGINAL}\n" in printed.output


def test_the_command_prints_json_and_needs_no_torch(data):
    command = [sys.executable, "-X", "importtime", "-m", "covbench.benchmark", "audit"]
    done = subprocess.run([*command, data, "--json"], capture_output=True, text=True, check=True)
    [cohort] = json.loads(done.stdout)
    conflict = cohort["findings"][0]
    assert (conflict["kind"], conflict["count"]) == ("conflicting-labels", 2)
    assert [file["image"] for file in conflict["sets"][0]["files"]] == [COPY, ORIGINAL]
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "cv2" in imported
    assert "torch" not in imported


def test_a_run_leaves_out_conflicts_by_patient_and_reports_them_under_both_splits(run):
    outcome, shown = run
    listed = pd.read_csv(outcome.path / "audit.csv").query("kind == 'conflicting-labels'")
    for split, folds in outcome.tables.folds.groupby("split"):
        assert set(listed["image"][listed["split"] == split]) == {COPY, ORIGINAL}
        assert folds["image"].nunique() == {"patient": 71, "paper": 73}[split]
    assert COPY in shown


def test_what_is_sent_around_has_sentences_and_no_files(run):
    outcome, _ = run
    for name in ("run.json", "leaderboard.html"):
        text = (outcome.path / name).read_text()
        assert "2 slices show 1 picture under both labels. They are left out." in text
        assert "secret" not in text
        assert "Covid (" not in text


def test_a_model_that_loses_to_a_shortcut_is_marked(run):
    outcome, shown = run
    assert "! max-pooling" in shown
    assert "! stochastic-pooling" not in shown
    rows = (outcome.path / "leaderboard.html").read_text().split("<tr")
    marked = ["max pooling" in row for row in rows if "does not beat the best shortcut" in row]
    assert marked == [True, True]


def test_the_file_list_is_rebuilt_from_the_run_folder_and_stays_text(run):
    outcome, _ = run
    for layout in (outcome.path / "layouts").iterdir():
        layout.write_text(layout.read_text().replace("COVID/=secret", "=secret"))
    report(outcome.path)
    images = pd.read_csv(outcome.path / "audit.csv")["image"]
    assert np.isin("'=secret [red].png", images)
