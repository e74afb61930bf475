import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

from covbench.benchmark.reporting import report
from covbench.benchmark.run_folder import RunFolder
from covbench.reports import Board, Tables, score_board
from covbench.reports.manifest import Row


@pytest.fixture
def predictions():
    """Three slices a patient at two sites, scored by methods of the given skills."""

    def make(skills, patients=40, repeats=3, folds=4):
        random, parts = np.random.default_rng(0), []
        number = np.repeat(np.arange(patients), 3)
        slices = pd.DataFrame(
            {
                "image": [f"secret/{i:04}.png" for i in range(len(number))],
                "patient": [f"secret-{i:03}" for i in number],
                "scan": "scan",
                "site": np.where(number // 2 % 2, "north", "south"),
                "label": number % 2,
            }
        )
        for repeat in range(repeats):
            dealt = np.random.default_rng(repeat).permutation(patients)[number // 2]
            fold = np.unique(dealt, return_inverse=True)[1] % folds
            for method, skill in skills.items():
                logits = skill * (slices["label"] - 0.5) + random.normal(size=len(slices))
                scores = special.expit(logits)
                parts.append(slices.assign(method=method, repeat=repeat, fold=fold, score=scores))
        return pd.concat(parts, ignore_index=True)

    return make


@pytest.fixture
def scored():
    """Return a board of these predictions and its scored tables."""

    def score(predictions, board=(), **tables):
        rows = {name: Row(title=name) for name in predictions["method"].unique()}
        usual = {"suite": "s", "dataset": "d", "split": "patient", "protocol": "cross-validation"}
        board = Board(**usual | {"rows": rows} | dict(board))
        return board, score_board(
            board, Tables(predictions=predictions, **tables).assign(**board.keys)
        )

    return score


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A run on the phantom with the tables that covbench 0.1.0 wrote for it.

    To keep it small, it has few methods, rounded scores and no faint boxes.
    """
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), folder)
    return folder


@pytest.fixture(scope="session")
def rebuilt(released, tmp_path_factory):
    """The same, as reported today. Not to be changed."""
    return report(shutil.copytree(released, tmp_path_factory.mktemp("rebuilt") / "run"))


@pytest.fixture
def part_of(released, tmp_path):
    """Copy one suite of that run, with some methods only and with other values."""

    def make(name, suite="chexnet", methods=None, board=(), row=(), **manifest):
        source, folder = RunFolder(released), RunFolder(tmp_path / name)
        (whole,) = (each for each in source.manifest().boards if each.suite == suite)
        rows = {n: whole.rows[n].model_copy(update=dict(row)) for n in methods or whole.rows}
        folder.copy(f"layouts/{whole.layout}.json", source)
        for trial_id in (id_ for n in rows for id_ in whole.rows[n].trials):
            folder.copy(f"trials/{trial_id}.json", source)
        boards = [whole.model_copy(update={"rows": rows} | dict(board))]
        folder.write_manifest(source.manifest().model_copy(update={"boards": boards} | manifest))
        return folder

    return make
