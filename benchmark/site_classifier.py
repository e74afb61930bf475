"""How well a linear classifier tells sites apart in a method's features."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..datamodules.cohort import Cohort, Rows
from ..datamodules.folds import Fold
from .record import SiteGuess

TRAINING_SLICES = 300


def probed_rows(cohort: Cohort, fold: Fold) -> Rows:
    """Return the test rows; in a transfer, those of the new site and some of the training rows."""
    sites = cohort.slices["site"].to_numpy()
    new = fold.test[~np.isin(sites[fold.test], sites[fold.train])]
    stride = -(-len(fold.train) // TRAINING_SLICES)
    return np.concatenate([new, fold.train[::stride]]) if len(new) else fold.test


def guess_sites(cohort: Cohort, rows: Rows, features: NDArray[np.float32]) -> list[SiteGuess]:
    """For each pair of sites, fit on half of each one's patients and guess the others; swap."""
    slices = cohort.slices.iloc[rows]
    sites = slices["site"].to_numpy()
    patient = slices.groupby("site")["patient"].transform(lambda ids: ids.factorize()[0])
    half = patient.to_numpy() % 2
    guesses = []
    for pair in combinations(sorted(set(sites[half == 1])), 2):
        for held_out in (0, 1):
            fit, guess = (
                np.isin(sites, pair) & (half == side) for side in (1 - held_out, held_out)
            )
            linear = LogisticRegression(class_weight="balanced", max_iter=1000)
            classifier = make_pipeline(StandardScaler(), linear).fit(features[fit], sites[fit])
            probabilities = classifier.predict_proba(features[guess])
            for position, both in zip(np.flatnonzero(guess), probabilities, strict=True):
                own = pair.index(sites[position])
                guesses.append(SiteGuess(int(position), pair[1 - own], float(both[own])))
    return guesses
