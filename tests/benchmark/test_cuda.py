"""The runner on a GPU. `make cuda` runs these with the modules' own CUDA tests."""

import pandas as pd
import pytest

from covbench.benchmark import Request, execute, make_plan

pytestmark = pytest.mark.cuda


def test_a_smoke_run_learns_and_is_the_same_whatever_the_workers(tmp_path):
    outcomes = [
        execute(make_plan(Request(budget="smoke", device="cuda", workers=n, out=tmp_path / str(n))))
        for n in (4, 6)
    ]
    assert not outcomes[0].failures
    for table in ("predictions", "detections", "site_guesses"):
        both = [getattr(outcome.tables, table) for outcome in outcomes]
        pd.testing.assert_frame_equal(*both, check_exact=True)
    best = outcomes[0].results.query("metric == 'auc' and site == 'all' and suite != 'nia'")
    assert (best.groupby("suite")["mean"].max() > 0.75).all()


def test_every_paper_configuration_takes_steps_at_full_size(tmp_path):
    overrides = ["steps=3", "protocol.repeats=1"]
    plan = make_plan(Request(budget="paper", device="cuda", overrides=overrides, out=tmp_path))
    outcome = execute(plan)
    assert not outcome.failures
    sizes = {
        name: row.cost.parameters
        for board in outcome.manifest.boards
        for name, row in board.rows.items()
    }
    assert sizes["sepnorm-contrastive"] > 48_000_000
    assert sizes["faster-rcnn"] > 32_000_000
