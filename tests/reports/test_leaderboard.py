"""What the page and the exports say, on boards with planted answers."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from covbench.benchmark.cli import app
from covbench.benchmark.command_options import recorded_options
from covbench.benchmark.reporting import report
from covbench.benchmark.request import Request
from covbench.reports import Manifest, render_leaderboard
from covbench.reports.claims import Ruling
from covbench.reports.gaps import split_gap
from covbench.reports.leads import over_models, over_shortcuts
from covbench.reports.manifest import ELSEWHERE, Board, Notice, Row
from covbench.reports.provenance import commands
from covbench.reports.standings import standings
from covbench.reports.text import as_latex, slugs


@pytest.fixture
def ranked(predictions, scored):
    def rank(skills, board=(), **sizes):
        rows = {name: Row(title=name, shortcut=name == "shortcut") for name in skills}
        made, tables = scored(predictions(skills, **sizes), board={"rows": rows} | dict(board))
        return made, tables, standings(made, tables)[0]

    return rank


@pytest.mark.parametrize(
    ("skills", "kind", "sides"),
    [
        ({"weak": 0, "strong": 5}, "real", {"strong": "leader", "weak": "behind"}),
        ({"weak": 0, "a": 3, "b": 2.8}, "tie", {"a": "leader", "b": "tie", "weak": "behind"}),
        ({"a": 3}, "alone", {"a": "leader"}),
    ],
)
def test_a_lead_is_real_only_over_every_rival(ranked, skills, kind, sides):
    *_, ranking = ranked(skills)
    assert (over_models(ranking).kind, ranking.against_leader) == (kind, sides)


@pytest.mark.parametrize(
    ("sizes", "reason"),
    [({"patients": 8}, "too few patients"), ({"repeats": 1}, "fewer than 3 seeds")],
)
def test_without_a_p_value_the_page_claims_neither_a_lead_nor_a_tie(ranked, sizes, reason):
    skills = {"strong": 5, "twin": 5, "weak": 0, "shortcut": 1}
    board, tables, ranking = ranked(skills, {"protocol": "fixed-split"}, **sizes)
    assert over_models(ranking) == ("no test", "Not tested", reason)
    page = render_leaderboard(Manifest(budget="quick", boards=[board]), tables)
    assert set(re.findall('class="tag ([a-z ]+)"', page)) == {"leader", "no test"}
    assert page.count("That cannot be told") == 2
    assert ("Patient 8" in page) == (reason == "too few patients")
    assert "secret" not in page


def test_a_board_of_shortcuts_alone_with_labels_by_scan_has_a_page_and_no_leader(ranked):
    board, tables, ranking = ranked({"shortcut": 1}, {"level": "patient"})
    page = render_leaderboard(Manifest(budget="quick", boards=[board]), tables)
    assert (ranking.level, ranking.leader) == ("patient", None)
    for words in ("No model has been run", "scored by scan", "north, by slice"):
        assert words in page


def test_a_leader_that_the_test_puts_behind_is_disputed(ranked):
    *_, ranking = ranked({"weak": 0, "strong": 5})
    assert over_models(ranking._replace(places=ranking.places[::-1])).kind == "disputed"


@pytest.mark.parametrize(("skill", "kind"), [(0, "real"), (2.7, "tie"), (9, "beaten")])
def test_a_shortcut_never_leads_but_is_a_bar_to_clear(ranked, skill, kind):
    *_, ranking = ranked({"model": 3, "shortcut": skill})
    assert (ranking.leader.method, over_shortcuts(ranking).kind) == ("model", kind)


@pytest.mark.parametrize(
    ("lines", "whole"),
    [
        (["supported", "supported"], "supported"),
        (["supported", "not run"], "held so far"),
        (["supported", "inconclusive", "not run"], "inconclusive"),
        (["no test", "not run"], "no test"),
        (["supported", "contradicted"], "contradicted"),
        (["not run"], "not run"),
    ],
)
def test_a_claim_holds_only_if_all_its_lines_do(lines, whole):
    assert Ruling("", "", [{"verdict": line} for line in lines]).verdict == whole


def test_the_gap_between_splits_compares_only_like_with_like(ranked):
    def rows(steps):
        return {"same": Row(title=""), "longer": Row(title="", settings={"steps": steps})}

    strict, _, low = ranked({"same": 1, "longer": 1}, {"rows": rows(1)})
    loose, _, high = ranked({"same": 4, "longer": 4}, {"rows": rows(2), "split": "paper"})
    ((place, by_patient, as_in_paper),) = split_gap(strict, low, loose, high, "quick").lines
    assert place.method == "same"
    assert by_patient.mean < 0.85 < 0.95 < as_in_paper.mean

    other = loose.model_copy(update={"data_digest": "other"})
    assert not split_gap(strict, low, other, high, "quick")
    conflicts = {"findings": (Notice(kind="conflicting-labels", count=2, sentence=""),)}
    strict, other = (board.model_copy(update=conflicts) for board in (strict, other))
    assert split_gap(strict, low, other, high, "quick")


def exported(outcome, suite):
    (path,) = outcome.path.glob(f"exports/{suite}-*/results.md")
    lines = path.read_text(encoding="utf-8").split("\n\n")[1].splitlines()
    header, _, *cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return pd.DataFrame(cells, columns=header).set_index("Method")


def test_an_exported_table_has_each_rows_recipe_and_results(rebuilt):
    line = exported(rebuilt, "chexnet").loc["ResNet-34 from scratch"]
    assert list(line[["Pretraining", "Pixels", "Steps"]]) == ["none", "64", "160"]
    results = rebuilt.scores.where(method="resnet34-scratch", site="all").results
    auc, mcc = (results.set_index("metric").loc[name] for name in ("auc", "mcc"))
    assert line["AUC"] == f"{auc['mean']:.3f} ({auc.ci_low:.2f}\N{EN DASH}{auc.ci_high:.2f})"
    assert line["MCC"] == f"{mcc['mean']:.3f}"


def test_predictions_from_elsewhere_have_no_cost_and_an_unknown_recipe(part_of):
    folder = part_of(
        "run", methods=["resnet34-scratch"], row={"hardware": ELSEWHERE, "settings": {}}
    )
    outcome = report(folder.path)
    assert set(exported(outcome, "chexnet").iloc[0, :3]) == {"unknown"}
    assert outcome.scores.costs.empty
    assert not list(folder.path.glob("exports/*/time.svg"))
    page = (folder.path / "leaderboard.html").read_text(encoding="utf-8")
    assert "pretraining: unknown" in page
    assert "covbench score RUN PREDICTIONS.csv --name resnet34-scratch" in page


def test_the_command_on_the_page_parses_to_the_request_without_its_paths(ranked):
    secret = Path("/home/secret")
    request = Request(data=[secret], labels=secret, positive=["CO-RADS 5"], window=(900, -600))
    row = Row(
        title="",
        seed=7,
        settings={"steps": 5, "file": str(secret), "crop": 0},
        changed=["steps", "file", "checkpoint"],
        options=recorded_options(request),
    )
    board, *_ = ranked({"a": 1}, {"rows": {"a": row}, "changed": {"repeats": 3}})
    ((command,),) = commands(Manifest(budget="smoke", boards=[board])).values()
    assert "secret" not in command
    given = get_command(app).commands["run"].make_context("run", shlex.split(command)[2:]).params
    assert (given["suite"], given["budget"], given["methods"], given["seed"]) == (
        "s",
        "smoke",
        "a",
        7,
    )
    overrides = ["protocol.repeats=3", "a.steps=5", "a.file=PATH", "a.checkpoint=PATH"]
    assert [*given["overrides"]] == overrides
    assert ([*given["positive"]], given["window"]) == (["CO-RADS 5"], (900, -600))
    assert str(given["labels"]) == "SHEET"


def test_the_commands_name_each_data_set_and_an_added_model_brings_no_others_along(ranked):
    models = ["timm:resnet18", "best=probe:resnet50", "timm:mine=/home/secret/net.py:Net"]
    request = Request(data=[Path("a"), Path("b")], models=models)
    names = ["timm:resnet18", "best", "timm:mine"]
    rows = {name: Row(title="", options=recorded_options(request, name)) for name in names}
    board = Board(suite="s", dataset="d", split="patient", protocol="fixed-split", rows=rows)
    (lines,) = commands(Manifest(budget="smoke", boards=[board])).values()
    run = get_command(app).commands["run"]
    given = [run.make_context("run", shlex.split(line)[2:]).params for line in lines]
    assert [each["methods"] for each in given] == names
    assert [spec for each in given for spec in each["models"]] == [*models[:2], "timm:mine=MODEL"]
    assert [*map(str, given[0]["data"])] == ["DATA1", "DATA2"]


@pytest.mark.parametrize(
    ("trial", "finished", "told"),
    [("a", 2, "GPU"), ("a", 1, "GPU / laptop"), ("a", 0, "laptop"), ("changed", 2, "laptop")],
)
def test_repeating_a_run_elsewhere_keeps_the_hardware_that_trained_it(trial, finished, told):
    def board(first, **values):
        rows = {"m": Row(title="", trials={first: [(0, 0)], "b": [(0, 1)]}, **values)}
        return Board(suite="s", dataset="d", split="patient", protocol="fixed-split", rows=rows)

    earlier = board("a", hardware="GPU", finished=finished)
    assert board(trial, hardware="laptop").after(earlier).rows["m"].hardware == told


def test_latex_gets_no_command_from_a_name():
    escaped = as_latex("[*] \\input{x} 100% $a_b^2$ & #1 ~\n")
    assert escaped == (
        r"{[}{*}{]} \textbackslash{}input\{x\} 100\% \$a\_b\textasciicircum{}2\$ \& \#1 "
        r"\textasciitilde{} "
    )


def test_boards_whose_names_differ_only_in_odd_characters_get_folders_of_their_own():
    assert slugs(["s 北京", "s 上海", "s/../2"]) == ["s", "s_2", "s-2"]
