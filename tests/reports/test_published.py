"""The results that the repository publishes follow from the predictions that it publishes."""

import re
import shutil
from pathlib import Path

import pandas as pd

from covbench.benchmark import report

ROOT = Path(__file__).parents[2]


def test_the_published_tables_are_rebuilt_from_the_published_trials(tmp_path):
    shutil.unpack_archive(ROOT / "results/public-ct.tar.xz", tmp_path)
    outcome = report(tmp_path / "public-ct")
    assert {board.origin for board in outcome.manifest.boards} == {"public"}
    for name in ("results.csv", "claims.csv"):
        pd.testing.assert_frame_equal(
            pd.read_csv(outcome.path / name), pd.read_csv(ROOT / "results" / name)
        )

    scores = outcome.results[["mean", "ci_low", "ci_high"]].dropna().itertuples(index=False)
    measured = {f"{mean:.3f} ({low:.2f} to {high:.2f})" for mean, low, high in scores}
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    quoted = set(re.findall(r"\| \*?(\d\.\d{3} \(\d\.\d\d to \d\.\d\d\))", page))
    assert len(quoted) > 40
    assert quoted <= measured
    assert "data:image" not in (ROOT / "results/leaderboard.html").read_text(encoding="utf-8")
