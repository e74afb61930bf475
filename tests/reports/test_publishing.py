"""What a run folder's reports cost, and that none is ever stale."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from covbench.benchmark import InputError, scored
from covbench.benchmark.reporting import publish, refresh, report
from covbench.benchmark.run_folder import REPORTS, RunFolder
from covbench.reports import Board, Tables
from covbench.reports.manifest import Row

MODEL = "resnet34-scratch"


@pytest.fixture
def scorings(monkeypatch):
    """The suites that get scored."""
    seen, score_board = [], scored.score_board

    def spy(board, tables):
        seen.append(board.suite)
        return score_board(board, tables)

    monkeypatch.setattr(scored, "score_board", spy)
    return seen


def reports(folder):
    paths = [*(folder.path / name for name in REPORTS), *folder.path.glob("exports/*/*")]
    return {path: path.read_bytes() for path in paths}


def first_trial(folder, method=MODEL, board=0):
    row = folder.manifest().boards[board].rows[method]
    return folder.path / f"trials/{next(iter(row.trials))}.json"


def page(folder):
    return (folder.path / "leaderboard.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["results", "comparisons", "claims", "froc", "costs"])
def test_a_folder_of_format_1_gives_the_tables_that_it_came_with(released, rebuilt, name):
    then, now = (pd.read_csv(folder / f"{name}.csv") for folder in (released, rebuilt.path))
    assert len(then)
    pd.testing.assert_frame_equal(now, then)


def test_publishing_again_writes_no_report_and_returns_the_same_tables(part_of, scorings):
    folder = part_of("run")
    planned = folder.manifest()
    first = publish(folder, planned)
    files = {path: path.stat().st_ino for path in reports(folder)}
    refresh(folder, planned)
    again = publish(folder, planned)
    assert scorings == ["chexnet"]
    assert files == {path: path.stat().st_ino for path in reports(folder)}
    assert again.manifest == first.manifest == folder.manifest()
    for name in ("results", "predictions"):
        written = pd.read_csv(folder.path / f"{name}.csv")
        pd.testing.assert_frame_equal(getattr(again.tables, name), written, check_dtype=False)


@pytest.mark.parametrize("name", ["predictions.csv", "gallery.html", "exports/*/roc.svg"])
def test_a_report_that_was_edited_or_deleted_comes_back(part_of, name):
    folder = part_of("run")
    publish(folder, folder.manifest())
    before, (path,) = reports(folder), folder.path.glob(name)
    for damage in (path.unlink, lambda: path.write_bytes(before[path][::-1])):
        damage()
        publish(folder, folder.manifest())
        assert reports(folder) == before


def test_not_a_digit_depends_on_the_number_of_threads(predictions, tmp_path):
    keys = {"suite": "s", "dataset": "d", "split": "patient"}
    board = Board(**keys, protocol="cross-validation", rows={"m": Row(title="")})
    tables = Tables(predictions=predictions({"m": 1}, patients=1100)).assign(**keys)

    def results(threads):
        with threadpool_limits(threads):
            _, section = scored.SavedBoard(RunFolder(tmp_path), board, "quick").score(board, tables)
        return section.tables.results

    pd.testing.assert_frame_equal(results(1), results(2), check_exact=True)


def test_a_changed_record_changes_the_results(part_of):
    folder = part_of("run")
    before = publish(folder, folder.manifest()).results
    record = json.loads(first_trial(folder).read_text())
    record["tested"][0]["scores"].reverse()
    first_trial(folder).write_text(json.dumps(record))
    outcome = publish(folder, folder.manifest())
    runs = outcome.tables.where(method=MODEL).predictions.groupby("repeat")
    auc = outcome.scores.where(method=MODEL, site="all", metric="auc").results["mean"].item()
    assert auc == pytest.approx(sum(roc_auc_score(r["label"], r["score"]) for _, r in runs) / 3)
    assert not outcome.results.equals(before)


def test_other_report_code_or_a_torn_note_scores_again(part_of, scorings, monkeypatch):
    folder = part_of("run")
    publish(folder, folder.manifest())
    monkeypatch.setattr(scored, "_report_code", lambda: "later")
    publish(folder, folder.manifest())
    for path in folder.path.glob("scored/[0-9a-f]*.json"):
        path.write_text("{")
    assert len(publish(folder, folder.manifest()).results)
    assert len(scorings) == 3


def test_a_refresh_scores_only_a_board_on_which_a_method_has_finished(part_of, scorings):
    folder = part_of("run")
    report(part_of("other", "nia").path, out=folder.path)
    manifest, trials = folder.manifest(), folder.manifest().boards[0].rows[MODEL].trials
    records = {trial_id: folder.record(trial_id) for trial_id in trials}
    for trial_id in trials:
        (folder.path / f"trials/{trial_id}.json").unlink()
    scorings.clear()
    for done, (trial_id, record) in enumerate(records.items()):
        refresh(folder, manifest)
        assert f"{MODEL}, {done} of 3 trials" in page(folder)
        assert f'data-method="{MODEL}"' not in page(folder)
        folder.write_record(trial_id, record)
    refresh(folder, manifest)
    assert scorings == ["chexnet", "chexnet"]
    assert "is incomplete" not in page(folder)
    assert not [*folder.path.glob("*.csv"), *folder.path.glob("exports/*")]
    live = page(folder)
    publish(folder, manifest)
    assert (page(folder), len(scorings)) == (live, 2)


def test_exports_of_results_that_are_gone_go_too_but_not_the_users_own(part_of):
    folder = part_of("run", methods=[MODEL])
    report(folder.path)
    mine = next(folder.path.glob("exports/*")) / "mine.svg"
    mine.write_text("mine")
    first_trial(folder).write_text("torn")
    assert report(folder.path).results.empty
    assert list(folder.path.glob("exports/*/*")) == [mine]
    assert "No model has finished yet" in page(folder)


def test_no_export_outlives_its_trials_though_the_kept_scores_were_deleted(part_of):
    folder = part_of("run", methods=[MODEL])
    report(folder.path)
    shutil.rmtree(folder.path / "scored")
    first_trial(folder).unlink()
    refresh(folder, folder.manifest())
    assert not list(folder.path.glob("exports/*"))


def test_a_record_of_other_folds_is_refused_and_the_reports_stay(part_of):
    folder = part_of("run")
    report(folder.path)
    before, record = reports(folder), json.loads(first_trial(folder).read_text())
    record["tested"][0]["scores"].pop()
    first_trial(folder).write_text(json.dumps(record))
    with pytest.raises(InputError, match=f"trials of {MODEL} do not fit"):
        report(folder.path)
    assert reports(folder) == before


def test_reporting_imports_no_torch(part_of):
    code = (
        "import pathlib, sys; from covbench.benchmark import report;"
        "report(pathlib.Path(sys.argv[1])); assert not {'torch', 'wandb'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, part_of("run").path], check=True)
