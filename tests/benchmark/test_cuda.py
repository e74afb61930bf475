"""The runner on a GPU. `make cuda` runs these with the modules' own CUDA tests."""

import pandas as pd
import pytest

from covbench.benchmark import Request, execute, make_plan

pytestmark = pytest.mark.cuda


def run(out, **options):
    outcome = execute(make_plan(Request(device="cuda", out=out, **options)))
    assert not outcome.failures
    return outcome


def test_the_seven_layer_cnn_learns(tmp_path):
    results = run(tmp_path, suite="seven-layer", budget="smoke", workers=2).results
    auc = results.query("metric == 'auc' and site == 'all'").set_index("method")["mean"]
    assert auc["stochastic-pooling"] > 0.8


def test_every_suite_gives_the_same_outputs_whatever_the_workers(tmp_path):
    both = [
        run(tmp_path / str(n), budget="smoke", overrides=["steps=5"], workers=n) for n in (2, 3)
    ]
    for table in ("predictions", "detections", "site_guesses"):
        pd.testing.assert_frame_equal(
            *(getattr(each.tables, table) for each in both), check_exact=True
        )


@pytest.mark.parametrize(
    ("suite", "method", "parameters"),
    [
        ("seven-layer", "stochastic-pooling", 1e6),
        ("chexnet", "densenet121-scratch", 6.9e6),
        ("multisite", "sepnorm-contrastive", 48e6),
        ("nia", "nia-network", 45e6),
    ],
)
def test_the_papers_sizes_take_steps(suite, method, parameters, tmp_path):
    overrides = ["steps=3", "protocol.repeats=1"]
    overrides += ["protocol.sites=[site-a, site-b]"] * (suite == "nia")
    outcome = run(tmp_path, suite=suite, budget="paper", overrides=overrides, workers=2)
    cost = outcome.manifest.boards[0].rows[method].cost
    assert cost.steps == 3
    assert cost.parameters > parameters
