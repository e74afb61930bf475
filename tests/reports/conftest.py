import numpy as np
import pandas as pd
import pytest
from scipy import special

from covbench.reports import Board, Tables, score_board
from covbench.reports.manifest import Row


@pytest.fixture
def predictions():
    """Three slices a patient at two sites, scored by methods of the given skills."""

    def make(skills, patients=40, repeats=3, folds=4, seed=0):
        random, parts = np.random.default_rng(seed), []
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

    def score(predictions, seed=0, board=(), **tables):
        rows = {name: Row(title=name, seed=seed) for name in predictions["method"].unique()}
        usual = {"suite": "s", "dataset": "d", "split": "patient", "protocol": "cross-validation"}
        board = Board(**usual | {"rows": rows} | dict(board))
        return board, score_board(
            board, Tables(predictions=predictions, **tables).assign(**board.keys)
        )

    return score
