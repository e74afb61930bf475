"""`covbench check`, through its command line, on run folders with planted scores."""

import itertools
import json
import statistics
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

from covbench.benchmark.cli import main
from covbench.reports import Board, Manifest, Tables
from covbench.reports.drift.baseline import FLOOR, SINGLE_RUN, Baseline, Expected
from covbench.reports.manifest import Row

ROOT = Path(__file__).parents[2]
USUAL = {"suite": "s", "dataset": "d", "split": "patient", "protocol": "fixed-split"}


@pytest.fixture
def run(tmp_path):
    """Write a run folder with two methods, each with this AUC."""
    numbers = itertools.count()

    def write(
        auc=0.8, seed=0, budget="smoke", repeats=1, leak=False, rows=None, ap50=None, **board
    ):
        rows = rows or dict.fromkeys("ab", Row(title="", seed=seed))
        board = Board(**USUAL | {"data_digest": "x", "folds_digest": "y", "rows": rows} | board)
        roles = {"secret-1": "train", "01": "train", "1": "test", "secret-2": "test"}
        listed = [*roles.items(), ("secret-1", "train"), ("secret-1", "test" if leak else "train")]
        folds = [(repeat, 0, *each) for repeat in range(repeats) for each in listed]
        results = [
            (site, "slice", method, metric, mean if site == "all" else 0)
            for method, site in itertools.product(rows, ["all", "north"])
            for metric, mean in {"auc": auc, "brier": 0.2, "mcc": 0.5, "ap50": ap50}.items()
            if rows[method].complete
        ]
        tables = Tables(
            folds=pd.DataFrame(folds, columns=["repeat", "fold", "patient", "role"]),
            results=pd.DataFrame(results, columns=["site", "level", "method", "metric", "mean"]),
        )
        files = dict(tables.assign(**board.keys).as_csv())
        files["run.json"] = Manifest(budget=budget, boards=[board]).model_dump_json()
        (folder := tmp_path / f"secret-run-{next(numbers)}").mkdir()
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        return folder

    return write


@pytest.fixture
def baseline(tmp_path):
    return tmp_path / "baseline.json"


@pytest.fixture
def check(baseline, monkeypatch, capsys):
    """Return the exit status and all that was printed."""

    def call(*arguments):
        monkeypatch.setattr(
            sys, "argv", ["covbench", "check", "--baseline", *map(str, [baseline, *arguments])]
        )
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, " ".join("".join(capsys.readouterr()).split())

    return call


def stored(baseline, board=0):
    return json.loads(baseline.read_bytes())["boards"][board]["methods"]


def test_seeds_give_a_baseline_that_fails_in_either_direction(run, check, baseline):
    aucs = [0.79, 0.81] * 10
    assert check(*(run(auc, seed) for seed, auc in enumerate(aucs)), "--update")[0] == 0
    sd = round(statistics.stdev(aucs), 4)
    assert stored(baseline)["a"] == {
        "auc": {"mean": 0.8, "sd": sd, "tolerance": "auto"},
        "brier": {"mean": 0.2, "sd": 0, "tolerance": "auto"},
    }
    assert [check(run(0.8 + sds * sd))[0] for sds in (-5.2, -4.9, 4.9, 5.2)] == [1, 0, 0, 1]
    assert "a.auc 0.800 0.700 -0.100 0.052 drift" in check(run(0.7))[1]
    status, said = check(run(0.8, seed=1), run(0.7, seed=2))
    assert (status, "seed 2" in said) == (1, True)


def test_a_detector_is_gated_on_its_boxes(run, check):
    check(run(ap50=0.4), "--update")
    assert (check(run(0.5, ap50=0.4))[0], check(run(ap50=0.1))[0]) == (0, 1)


def test_automatic_tolerances():
    def allowed(sd, seeds):
        return Expected(mean=0.8, sd=sd).allowed(seeds)

    assert allowed(0.01, 10) == pytest.approx(stats.t.interval(0.9999, 9, 0, 0.01 * 1.1**0.5)[1])
    assert (allowed(0, 20), allowed(None, 1), allowed(0.01, 2)) == (FLOOR, SINGLE_RUN, SINGLE_RUN)
    assert allowed(0.06, 3) == pytest.approx(0.3)


UNFINISHED = Row(title="", trials={"1": [(0, 0)], "2": [(0, 1)]}, finished=1)
LEFT_OUT = Row(title="", left_out="no weights.", remedy="/secret/weights.pth is missing")
DONE = Row(title="")


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({}, 0, "No drift: 6 checks passed"),
        ({"rows": dict.fromkeys("abc", DONE)}, 0, "c (not gated)"),
        ({"rows": {"a": DONE, "b": DONE, "c": LEFT_OUT}}, 0, "No drift"),
        ({"rows": {"a": DONE}}, 1, "b (missing): not in the run"),
        ({"rows": {"a": DONE, "b": LEFT_OUT}}, 1, "b (missing): left out"),
        ({"rows": {"a": DONE, "b": DONE, "c": UNFINISHED}}, 1, "c (missing): incomplete: 1 of 2"),
        ({"auc": np.nan}, 1, "a.auc (missing)"),
        ({"suite": "other"}, 1, "board (missing)"),
        ({"folds_digest": "z"}, 1, "folds (changed)"),
        ({"leak": True}, 1, "patients (leak): 1 "),
        ({"budget": "quick", "folds_digest": "z"}, 2, "budget is quick, not smoke"),
        ({"split": "paper", "folds_digest": "z"}, 2, "split is paper, not patient"),
        ({"dataset": "other"}, 2, "dataset is other, not d"),
        ({"data_digest": "z"}, 2, "other pixels, labels"),
        ({"repeats": 3, "folds_digest": "z"}, 2, "repeats is 3, not 1"),
    ],
)
def test_exit_status_and_reports(run, check, baseline, tmp_path, change, status, words):
    check(run(), "--update")
    summary, report = tmp_path / "out/summary.md", tmp_path / "out/junit.xml"
    found, said = check(run(**change), "--markdown", summary, "--junit", report)
    assert (found, words in said, words in summary.read_text()) == (status, True, True)
    cases = ElementTree.parse(report).getroot()
    assert bool(cases.findall(".//failure")) == (status == 1)
    assert bool(cases.findall(".//error")) == (status == 2)
    assert sum(int(suite.get("failures")) for suite in cases) == len(cases.findall(".//failure"))
    assert "secret" not in said + "".join(f.read_text() for f in (summary, report, baseline))


def test_the_papers_split_may_share_patients(run, check):
    leaking = run(split="paper", leak=True)
    assert (check(leaking, "--update")[0], check(leaking)[0]) == (0, 0)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"rows": {"a": DONE, "b": UNFINISHED}}, "b is incomplete"),
        ({"rows": {"a": DONE, "b": LEFT_OUT}}, "b is left out"),
        ({"rows": {"a": DONE}}, "b is not in every run"),
        ({"seed": 1, "leak": True}, "both sides of a fold"),
        ({"seed": 1, "budget": "quick"}, "budget is quick, not smoke"),
        ({"seed": 0}, "2 runs have seed 0"),
    ],
)
def test_unfit_runs_leave_the_baseline_alone(run, check, baseline, second, words):
    check(run(0.5), "--update")
    before = baseline.read_bytes()
    status, said = check(run(), run(**second), "--update")
    assert (status, words in said, baseline.read_bytes()) == (2, True, before)


@pytest.mark.parametrize("name", ["run.json", "results.csv", "folds.csv"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("a,b\n")])
def test_an_interrupted_or_damaged_run_is_refused(run, check, name, damage):
    check(folder := run(), "--update")
    damage(folder / name)
    for status, said in (check(folder), check(folder, "--update")):
        assert (status, str(folder) in said) == (2, True)


def test_tolerances_by_option_and_by_hand_outlive_an_update(run, check, baseline):
    check(run(), "--update", "--tolerance", "a.auc=0.3", "--tolerance", "auc=0.01")
    assert "Failed: 1 drift" in check(run(0.78))[1]
    assert check(run(0.78), "--tolerance", "b.auc=0.02")[0] == 0
    baseline.write_text(baseline.read_text().replace("0.01", "0.04"), encoding="utf-8-sig")
    check(run(0.6), "--update", "--tolerance", "b.mcc=auto")
    check(run(0.7), "--update")
    assert stored(baseline)["b"]["auc"] == {"mean": 0.7, "sd": None, "tolerance": 0.04}
    assert [list(each) for each in stored(baseline).values()] == [
        ["auc", "brier"],
        ["auc", "brier", "mcc"],
    ]
    check(run(), "--update", "--tolerance", "auc=auto")
    assert stored(baseline)["a"]["auc"]["tolerance"] == "auto"


@pytest.mark.parametrize(
    "tolerance", ["auc", "acu=0.1", "c.auc=0.1", "ap50=0.1", "auc=5", "auc=-1", "auc=nan"]
)
def test_a_tolerance_that_would_do_nothing_is_refused(run, check, tolerance):
    check(folder := run(), "--update")
    for options in ([], ["--update"]):
        assert check(folder, "--tolerance", tolerance, *options)[0] == 2


def test_an_update_keeps_other_suites(run, check):
    first, second = run(suite="first"), run(suite="second")
    check(first, "--update")
    check(second, "--update")
    assert (check(first, second)[0], check(second)[0]) == (0, 1)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 2', "newer covbench"),
        ('"format": 1,', "", "format: Field required"),
        ('"tolerance"', '"tolerence"', "tolerence"),
        ('"auto"', '"auto",', "line "),
        ('"auto"', "5", "Give a fraction"),
        ('"auto"', "NaN", "finite"),
        ('"brier"', '"auc"', '"auc" is given 2 times'),
        ('"brier"', '"Brier"', '"Brier" is none of'),
    ],
)
def test_a_mistyped_baseline_is_explained_and_kept(run, check, baseline, old, new, words):
    check(folder := run(), "--update")
    baseline.write_text(text := baseline.read_text().replace(old, new, 1))
    for status, said in (check(folder), check(folder, "--update")):
        assert (status, words in said, str(baseline) in said) == (2, True, True)
    assert baseline.read_text() == text


def test_names_stay_text(run, check, tmp_path):
    name = "=a|<b>[red]\x1b\n# c"
    check(folder := run(dataset=name, rows={name: DONE}), "--update")
    status, said = check(folder, "--markdown", tmp_path / "m", "--junit", tmp_path / "j")
    assert (status, "=a|<b>[red] # c.auc" in said) == (0, True)
    assert r"| =a\|\<b\>\[red\]  \# c.auc | 0.800 |" in (tmp_path / "m").read_text()
    assert ElementTree.parse(tmp_path / "j").find(".//*[@name='=a|<b>[red]  # c.auc']") is not None


def test_checking_does_not_import_torch(run, baseline):
    command = ["-X", "importtime", "-m", "covbench.benchmark", "check", run(), "--update"]
    done = subprocess.run(
        [sys.executable, *command, "--baseline", baseline],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert imported & {"pandas", "torch"} == {"pandas"}


def test_the_workflow_runs_what_the_projects_baseline_holds():
    workflow = yaml.safe_load((ROOT / ".github/workflows/drift.yml").read_bytes())["env"]
    boards = Baseline.model_validate_json((ROOT / workflow["BASELINE"]).read_bytes()).boards
    assert {(b.suite, b.budget) for b in boards} == {(workflow["SUITE"], workflow["BUDGET"])}
