"""`covbench score`."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from covbench.benchmark import InputError, Request, execute, make_plan, read_folds, score
from covbench.benchmark.cli import app
from covbench.benchmark.run_folder import RunFolder
from covbench.benchmark.score_sheet import match, read_sheet
from covbench.datamodules import DataError
from covbench.reports.tables import Tables


@pytest.fixture
def folder(finished, tmp_path):
    """The finished run, with its first method alone."""
    folder = RunFolder(shutil.copytree(finished.path, tmp_path / "run"))
    (board,) = finished.manifest.boards
    board = board.model_copy(update={"rows": dict([next(iter(board.rows.items()))])})
    folder.write_manifest(finished.manifest.model_copy(update={"boards": [board]}))
    return folder.path


@pytest.fixture
def scored(finished):
    tests = pd.read_csv(finished.path / "folds.csv").query("role == 'test'")
    return tests.assign(score=np.random.default_rng(0).random(len(tests)))


def test_scores_join_the_board_and_outlive_later_runs(folder, scored, examples, hospital, tmp_path):
    scored.sample(frac=1, random_state=0).to_csv(tmp_path / "keras.csv")
    command = ["score", str(folder), str(tmp_path / "keras.csv"), "--name", "keras"]
    assert "keras" in CliRunner().invoke(app, command, catch_exceptions=False).output
    request = Request(
        suite=str(examples / "my_suite.yaml"),
        data=[hospital],
        window=(1200, -400),
        slices=3,
        out=folder,
        budget="smoke",
        methods=["shortcut-majority"],
        overrides=["protocol.folds=2"],
        device="cpu",
        precision="fp32",
    )
    outcome = execute(make_plan(request))
    row = outcome.manifest.boards[0].rows["keras"]
    assert (outcome.trained, row.hardware, row.pretraining) == (0, "elsewhere", "unknown")
    truth = scored.merge(read_folds(folder)[["fold", "image", "label"]])
    auc = outcome.results.query("method == 'keras' and metric == 'auc' and site == 'all'")
    assert auc.set_index("level")["mean"]["slice"] == pytest.approx(
        roc_auc_score(truth["label"], truth["score"])
    )
    reference = outcome.tables.comparisons.query("family == 'reference'")
    assert set(zip(reference["method"], reference["rival"], strict=True)) == {
        ("stochastic-pooling", "keras")
    }


def test_a_table_of_all_rows_may_leave_training_rows_empty_and_replaces_its_own(folder, scored):
    score(folder, scored, name="mine")
    folds = read_folds(folder)
    outcome = score(
        folder, folds.assign(score=folds["label"].where(folds["role"] == "test")), name="mine"
    )
    own = outcome.tables.predictions.query("method == 'mine'")
    assert own["score"].tolist() == own["label"].tolist()


def with_score(table, value):
    return table.astype({"score": object}).assign(score=[value, *table["score"][1:]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "1 of 36 test rows are missing, such as site-"),
        (lambda t: pd.concat([t, t[:1]]), "row 38: scores .* a second time"),
        (lambda t: t.assign(fold=1 - t["fold"]), "row 2: .* is not a test slice"),
        (lambda t: t.assign(split="paper"), "is not a test slice"),
        (lambda t: t.assign(score=8 * t["score"] - 4), "Pass logits through a sigmoid"),
        (lambda t: with_score(t, np.nan), 'row 2: the score is "", which is no number'),
        (lambda t: with_score(t, "tensor(0.3)"), "row 2: .*no number"),
        (lambda t: with_score(t, np.inf), "row 2: the score inf is not from 0 to 1"),
        (lambda t: t.assign(score=np.nan), "has no scores"),
        (lambda t: t.drop(columns="score"), "no column `score`"),
        (lambda t: t.drop(columns="fold"), "no column `fold`"),
        (lambda t: t[["score"]], "no row names the columns"),
    ],
)
def test_a_faulty_sheet_is_refused_and_changes_nothing(change, message, finished, scored, tmp_path):
    before = (finished.path / "run.json").read_bytes()
    change(scored).to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises((InputError, DataError), match=message):
        score(finished.path, tmp_path / "scores.csv", name="mine")
    assert (finished.path / "run.json").read_bytes() == before


@pytest.mark.parametrize("name", ["Net", "joint", "shortcut-file"])
def test_the_name_of_a_trained_method_is_refused(name, finished, scored):
    with pytest.raises(InputError, match="a method that covbench trains"):
        score(finished.path, scored, name=name)


def test_a_sheet_that_the_report_would_overwrite_is_refused(folder, scored):
    scored.to_csv(folder / "predictions.csv")
    with pytest.raises(InputError, match="would be overwritten"):
        score(folder, folder / "predictions.csv", name="mine")
    assert (folder / "predictions.csv").read_text() == scored.to_csv()


def test_a_folder_that_is_being_written_is_left_alone(finished, scored):
    with RunFolder(finished.path).locked(), pytest.raises(InputError, match="another covbench"):
        score(finished.path, scored, name="mine")


@pytest.mark.parametrize(
    "images", [["=1+1.png", "'a.png", "NA", "é, 2.png", " b"], ["001", "002", "010"], ["1", "01"]]
)
@pytest.mark.parametrize(
    "save",
    [
        lambda t, path: t.to_csv(path),
        lambda t, path: t.to_csv(path, sep=";", decimal=",", encoding="cp1252", index=False),
        lambda t, path: t.rename(columns=str.title).to_csv(path, sep="\t", encoding="utf-16"),
        lambda t, path: t.to_excel(path, engine="openpyxl", startrow=2),
    ],
)
def test_folds_csv_is_matched_however_it_is_saved_again(images, save, tmp_path):
    keys = {"suite": "s", "dataset": "d", "split": "patient", "repeat": 0, "fold": 1}
    tests = pd.DataFrame({"image": images}).assign(**keys)
    (tmp_path / "folds.csv").write_text(dict(Tables(folds=tests).as_csv())["folds.csv"], "utf-8")
    as_text = {"image": str} if "01" in images else None
    table = pd.read_csv(tmp_path / "folds.csv", keep_default_na=False, dtype=as_text)
    scores = [n / 8 for n in range(len(images))]
    save(table.assign(score=scores).astype({"fold": float})[::-1], tmp_path / "saved.xlsx")
    assert match("", read_sheet(tmp_path / "saved.xlsx"), tests).tolist() == scores


def test_an_unquoted_decimal_comma_is_not_read_as_zero(tmp_path):
    (tmp_path / "scores.csv").write_text("repeat,fold,image,score\n0,0,a.png,0,93\n")
    with pytest.raises(InputError, match="row 2: has more cells"):
        read_sheet(tmp_path / "scores.csv")
