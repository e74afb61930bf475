"""Whole runs of one small suite."""

import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pandas as pd
import psutil
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from covbench.benchmark import InputError, Request, execute, make_plan, report
from covbench.benchmark.run_folder import RunFolder

COMMAND = ["run", "--suite=seven-layer", "--budget=smoke", "--device=cpu", "--set=steps=30"]
REQUEST = Request(
    suite="seven-layer", budget="smoke", device="cpu", overrides=["steps=30"], workers=1
)


@pytest.fixture(scope="module")
def first_run(covbench, tmp_path_factory):
    out = tmp_path_factory.mktemp("first") / "run"
    return out, covbench(*COMMAND, "--workers=2", "--out", out)


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "run")


def run(folder, **changes):
    return execute(make_plan(replace(REQUEST, out=folder, **changes)))


def predictions(folder):
    return (folder / "predictions.csv").read_bytes()


def test_a_run_says_what_it_does_and_prints_no_warnings(first_run):
    out, process = first_run
    assert (process.returncode, process.stderr) == (0, "")
    for words in ("Generated phantom", "Budget smoke", "roughly", "AUC", "leaderboard.html"):
        assert words in process.stdout
    assert "Generated phantom" in (out / "leaderboard.html").read_text(encoding="utf-8")


def test_the_results_follow_from_the_predictions_and_these_from_the_folds(folder):
    folds, slices, results = (
        pd.read_csv(folder / f"{name}.csv") for name in ("folds", "predictions", "results")
    )
    slices = slices.query("method == 'max-pooling'")
    mean = results.query("method == 'max-pooling' and site == 'all'").set_index("metric")["mean"]
    assert mean["auc"] == pytest.approx(roc_auc_score(slices["label"], slices["score"]))
    assert mean["mcc"] == pytest.approx(matthews_corrcoef(slices["label"], slices["score"] >= 0.5))
    tested = folds.query("role == 'test'")
    assert slices[["fold", "image"]].values.tolist() == tested[["fold", "image"]].values.tolist()
    assert (folds.groupby(["fold", "patient"])["role"].nunique() == 1).all()


def test_repeating_a_finished_run_trains_nothing(folder, first_run):
    assert run(folder).trained == 0
    assert predictions(folder) == predictions(first_run[0])


def test_a_report_rebuilds_the_same_files(folder, first_run):
    for name in ("results.csv", "leaderboard.html"):
        (folder / name).unlink()
    report(folder)
    for name in ("results.csv", "leaderboard.html"):
        assert (folder / name).read_bytes() == (first_run[0] / name).read_bytes()


def test_a_torn_record_is_in_no_table_and_is_trained_again(folder, first_run):
    row = RunFolder(folder).manifest().boards[0].rows["max-pooling"]
    torn = folder / "trials" / f"{next(iter(row.trials))}.json"
    torn.write_bytes(torn.read_bytes()[:100])
    assert "max-pooling" not in set(report(folder).results["method"])
    assert "2 of 3 trials" in (folder / "leaderboard.html").read_text(encoding="utf-8")
    assert run(folder).trained == 1
    assert predictions(folder) == predictions(first_run[0])


def test_a_failing_method_does_not_stop_the_others(folder, covbench):
    diverging = "--set=stochastic-pooling.learning_rate=1e38"
    process = covbench(
        *COMMAND, diverging, "--set=max-pooling.steps=2", "--workers=1", "--out", folder
    )
    assert process.returncode == 1
    assert "stochastic-pooling, repeat 0, fold 2: FloatingPointError" in process.stdout
    methods = set(pd.read_csv(folder / "results.csv")["method"])
    assert "max-pooling" in methods
    assert "stochastic-pooling" not in methods


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def heed_ctrl_c():
    """A shell starts background jobs with SIGINT ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def started(out, *options):
    command = [sys.executable, "-m", "covbench.benchmark", *COMMAND, "--workers=1", "--out", out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*command, *options], preexec_fn=heed_ctrl_c, **pipes)


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("blow", ["ctrl-c", "kill a worker"])
def test_an_interrupted_run_on_one_worker_resumes_to_the_same_predictions(
    blow, first_run, tmp_path
):
    with started(tmp_path) as process:
        wait_for(lambda: list(tmp_path.glob("trials/[!.]*.json")))
        (worker,) = workers_of(process)
        victim = worker if blow == "kill a worker" else process
        victim.send_signal(signal.SIGINT if blow == "ctrl-c" else signal.SIGKILL)
        said = process.communicate()[0]
    wait_for(lambda: has_ended(worker))
    status, words = {
        "ctrl-c": (130, "repeat the command to go on"),
        "kill a worker": (0, "Leaderboard"),
    }[blow]
    assert process.returncode == status
    assert words in said

    kept = len(list(tmp_path.glob("trials/[!.]*.json")))
    assert run(tmp_path).trained == len(list(first_run[0].glob("trials/*"))) - kept
    assert predictions(tmp_path) == predictions(first_run[0])


def test_a_run_killed_at_random_points_resumes_to_the_same_predictions(first_run, tmp_path):
    def latest_checkpoints():
        return {path.parent.name for path in tmp_path.glob("checkpoints/*/latest")}

    delays = random.Random(0)
    for _ in range(2):
        earlier = latest_checkpoints()
        with started(tmp_path, "--checkpoint-seconds=0") as process:
            wait_for(lambda: latest_checkpoints() - earlier)  # noqa: B023
            (worker,) = workers_of(process)
            time.sleep(delays.uniform(0, 0.3))
            process.kill()
        wait_for(lambda: has_ended(worker))  # noqa: B023
    assert latest_checkpoints()
    assert not (tmp_path / "results.csv").exists()
    run(tmp_path)
    assert predictions(tmp_path) == predictions(first_run[0])
    assert not list(tmp_path.glob("checkpoints/*"))


def test_one_folder_holds_one_budget_and_one_writer(folder):
    with pytest.raises(InputError, match="holds a smoke run"):
        run(folder, budget="quick")
    with RunFolder(folder).locked(), pytest.raises(InputError, match="another covbench"):
        run(folder)


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        run(tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_a_folder_from_a_later_release_is_refused(folder):
    (folder / "run.json").write_text('{"format": 999}')
    with pytest.raises(InputError, match="newer covbench"):
        report(folder)


def test_a_dry_run_writes_nothing_and_bad_input_exits_2(covbench, tmp_path):
    dry = covbench(*COMMAND, "--dry-run", cwd=tmp_path)
    assert "max-pooling: 3 of 3 trials to run" in dry.stdout
    bad = covbench("run", "--data", "nowhere", cwd=tmp_path)
    assert bad.returncode == 2
    assert bad.stderr.startswith("nowhere")
    assert not list(tmp_path.iterdir())
