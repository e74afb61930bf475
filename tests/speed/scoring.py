"""Time the scoring of a full board: 21 rows, 10 x 10 folds, 750 slices at three sites.

python tests/speed/scoring.py
"""

import time

import numpy as np
import pandas as pd

from covbench.reports import Board, Tables, score_board
from covbench.reports.manifest import Row

random = np.random.default_rng(0)
patient = np.arange(750) // 2
slices = pd.DataFrame({"image": range(750), "patient": patient, "site": patient % 3}).astype(str)
slices = slices.assign(label=patient % 2, scan="")
rows = {f"method-{number}": Row(title="") for number in range(21)}
folds = [random.permutation(375)[patient] % 10 for _ in range(10)]
predictions = pd.concat(
    slices.assign(method=method, repeat=repeat, fold=fold, score=random.random(750))
    for method in rows
    for repeat, fold in enumerate(folds)
)
board = Board(suite="s", dataset="d", split="patient", protocol="cross-validation", rows=rows)

started = time.process_time()
scored = score_board(board, Tables(predictions=predictions))
print(f"{len(scored.comparisons)} comparisons in {time.process_time() - started:.1f} CPU-seconds")
