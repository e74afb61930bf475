import numpy as np
import pytest

from covbench.reports import Manifest, render_leaderboard
from covbench.reports.claims import caveat, judge_claims, verdict
from covbench.reports.papers import Claim, Figures, Paper

SKILLS = {"weak": 0, "strong": 3, "twin": 3}


@pytest.fixture
def judged(predictions, scored):
    def judge(method, *rivals, metric="auc", **details):
        claim = Claim(
            text="<b>It wins</b>",
            source="Table 1",
            metrics=[metric],
            method=method,
            rivals=rivals,
            **details,
        )
        figures = Figures(
            source="Table 1", note="Chosen on test", methods={method: {"auc": 0.8765}}
        )
        paper = Paper(claims=(claim,), figures=(figures,))
        board, tables = scored(predictions(SKILLS), board={"paper": paper})
        return board, judge_claims(board, tables)

    return judge


@pytest.mark.parametrize("metric", ["auc", "brier"])
def test_planted_leads_get_their_verdicts_whichever_way_a_metric_points(judged, metric):
    claims = judged("strong", "weak", "twin", "absent", metric=metric)[1].claims
    assert claims["verdict"].tolist() == ["supported", "inconclusive", "not run"]
    assert claims["note"].iloc[2] == "needs absent"
    assert judged("weak", "strong", metric=metric)[1].claims["verdict"].item() == "contradicted"


def test_the_difference_is_the_methods_minus_the_rivals_inside_its_interval(judged):
    _, tables = judged("strong", "weak")
    (line,) = tables.claims.itertuples()
    mean = tables.results.query("site == 'all' and metric == 'auc'").set_index("method")["mean"]
    assert line.difference == pytest.approx(mean["strong"] - mean["weak"], abs=0.02)
    assert 0 < line.ci_low < line.difference < line.ci_high


def test_a_claim_about_sites_is_judged_at_each_and_not_at_one_that_is_absent(judged):
    assert judged("strong", "weak", site="each")[1].claims["site"].tolist() == ["north", "south"]
    assert judged("strong", "weak", site="west")[1].claims["verdict"].item() == "not run"


@pytest.mark.parametrize(
    ("lead", "low", "high", "expected"),
    [
        (0.15, 0.05, 0.25, "supported"),
        (0.10, 0.05, 0.15, "inconclusive"),
        (0.15, -0.05, 0.35, "inconclusive"),
        (0.06, 0.02, 0.10, "contradicted"),
        (0.50, np.nan, np.nan, "inconclusive"),
    ],
)
def test_a_claimed_lead_of_13_points(lead, low, high, expected):
    assert verdict(lead, low, high, margin=0.13) == expected


def test_only_the_papers_data_budget_and_split_make_a_reproduction(judged):
    board, _ = judged("strong", "weak")
    assert caveat(board, "quick").startswith("Not the paper's data, budget, split:")
    same = {"origin": "public", "split": "paper", "paper": Paper(datasets=(board.dataset,))}
    assert not caveat(board.model_copy(update=same), "paper")


def test_the_page_shows_verdicts_and_keeps_published_figures_with_their_note(judged):
    board, tables = judged("strong", "weak", "absent")
    page = render_leaderboard(Manifest(budget="quick", boards=[board]), tables)
    for words in ("&lt;b&gt;It wins", ">supported<", "needs absent", "0.8765", "Chosen on test"):
        assert words in page


def test_a_claim_without_a_valid_test_is_not_counted_as_one_that_failed(predictions, scored):
    claim = Claim(text="t", source="s", metrics=["auc"], method="strong", rivals=["weak"])
    board, tables = scored(predictions(SKILLS, patients=8), board={"paper": Paper(claims=[claim])})
    page = render_leaderboard(Manifest(budget="quick", boards=[board]), judge_claims(board, tables))
    assert "claims hold?</dt><dd>That cannot be told<small>1 without a valid test" in page
    assert "inconclusive<" not in page


def test_on_positives_alone_calling_everything_positive_wins_no_accuracy(predictions, scored):
    slices = predictions({"eager": 9, "careful": 1}).query("label == 1")
    claim = Claim(text="t", source="s", metrics=["accuracy"], method="eager", rivals=["careful"])
    board, tables = scored(slices, board={"paper": Paper(claims=[claim]), "grouping": "slice"})
    assert set(tables.results.dropna(subset="mean")["metric"]) == {"sensitivity"}
    assert set(tables.results["grouping"]) == {"slice"}
    assert judge_claims(board, tables).claims["verdict"].item() == "inconclusive"
