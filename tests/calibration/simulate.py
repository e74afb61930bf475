"""Two equally good methods on simulated patients, scored by covbench's own statistics.

    python tests/calibration/simulate.py [COHORTS]

prints the tables of docs/statistics.md: rates for AUC and, in brackets, the worst of six metrics.

A slice's features are its class's mean, plus its
patient's peculiarities, plus noise, all Gaussian. A method is a ridge classifier, so its true
scores on unseen patients have a closed form.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from covbench.reports.estimates import estimate
from covbench.reports.intervals import interval
from covbench.reports.metrics import METRICS, classification
from covbench.reports.significance import Comparison, compare

FEATURES = 8
PATIENT_SHARE = 0.6
"""Of the variance within a class. Half of it is common to the two methods' features."""
SEPARATION = {"good": 2.4, "weak": 0.7}
"""Between the classes' means, in SDs: at best an AUC of 0.96 and of 0.69."""
SEED_NOISE = 0.3
"""The SD that a seed adds to each weight, as a share of the weights' length."""
STEEPNESS = 3
"""Turns ridge outputs into logits."""
ALPHA = 0.05
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


class Patients:
    """Half of them ill, with 1 to about 15 slices each, as each of two methods sees them."""

    def __init__(self, count, strength, random):
        self.patient = np.repeat(np.arange(count), random.geometric(0.25, count))
        self.label = self.patient % 2
        own, common = (random.normal(size=(views, count, FEATURES)) for views in (2, 1))
        features = (own + common)[:, self.patient] * (PATIENT_SHARE / 2) ** 0.5
        features += random.normal(size=features.shape) * (1 - PATIENT_SHARE) ** 0.5
        features[..., 0] += (self.label - 0.5) * SEPARATION[strength]
        self.features = np.concatenate([features, np.ones_like(features[..., :1])], axis=2)

    def fit(self, view, training):
        """Return (..., weights) for (..., slices) masks of training slices."""
        features = self.features[view]
        seen = features.T * training[..., None, :]
        penalised = seen @ features + 10 * np.eye(FEATURES + 1)
        return np.linalg.solve(penalised, seen @ (2.0 * self.label[:, None] - 1))[..., 0]

    def estimates(self, outputs, fold=None):
        """Score (repeats, slices) ridge outputs as a run would."""
        repeats, slices = outputs.shape
        table = pd.DataFrame(
            {
                "repeat": np.repeat(np.arange(repeats), slices),
                "fold": 0 if fold is None else fold.ravel(),
                "patient": np.tile(self.patient, repeats),
                "site": 0,
                "label": np.tile(self.label, repeats),
                "score": special.expit(STEEPNESS * outputs).ravel(),
            }
        )
        return estimate(table, classification, by_fold=fold is not None)


def true_scores(weights, strength):
    """Return the mean scores of (..., weights) classifiers on all the patients there could be."""
    weights = weights.reshape(-1, FEATURES + 1)
    spread, gap = np.linalg.norm(weights[:, :-1], axis=1), weights[:, 0] * SEPARATION[strength]
    margins = gap / 2 + np.array([[1], [-1]]) * weights[:, -1]
    sensitivity, specificity = special.ndtr(margins / spread)
    errors = special.expit(-STEEPNESS * (margins[..., None] + spread[:, None] * NODES))
    called = sensitivity + 1 - specificity
    return {
        "auc": special.ndtr(gap / spread / 2**0.5).mean(),
        "accuracy": (sensitivity + specificity).mean() / 2,
        "sensitivity": sensitivity.mean(),
        "f1": np.mean(2 * sensitivity / (1 + called)),
        "mcc": np.mean((sensitivity + specificity - 1) / np.sqrt(called * (2 - called) + 1e-12)),
        "brier": np.average(errors**2, axis=2, weights=NODE_WEIGHTS).mean(),
    }


def cross_validation(repeats, folds, count, strength, cohorts, random):
    """The truth is the method's mean score over all training sets of this size."""
    pairs, truths = [], []
    for _ in range(cohorts):
        patients = Patients(count, strength, random)
        order = np.argsort(np.arange(count) % 2 + random.random((repeats, count)))
        fold = (np.argsort(order) % folds)[:, patients.patient]
        pair = []
        for view in range(2):
            weights = patients.fit(view, fold[:, None] != np.arange(folds)[:, None])
            tested_by = weights[np.arange(repeats)[:, None], fold]
            pair.append(patients.estimates(np.vecdot(tested_by, patients.features[view]), fold))
            truths.append(true_scores(weights, strength))
        pairs.append(pair)
    return pairs, _averaged(truths, cohorts)


def fixed_split(seeds, count, strength, cohorts, random, truth="method"):
    """The truth is the mean score over all seeds, on the one training set that a split fixes.

    Both methods draw their weights from one distribution, and apply them to their own features.
    With `truth="models"` it is the score of the models that were trained. With `"algorithm"` each
    method fits its own features, so the two are equal only on average over training sets.
    """
    pairs, truths = [], []
    for _ in range(cohorts):
        training, test = (Patients(size, strength, random) for size in (2 * count, count))
        pair, its_truths = [], []
        for view in range(2):
            fitted = training.fit(view if truth == "algorithm" else 0, np.ones(len(training.label)))
            noise = random.normal(size=(200, FEATURES + 1))
            weights = fitted + SEED_NOISE * np.linalg.norm(fitted) * noise
            pair.append(test.estimates(weights[:seeds] @ test.features[view].T))
            its_truths.append(
                true_scores(weights[:seeds] if truth == "models" else weights, strength)
            )
        pairs.append(pair)
        truths.append(its_truths)
    if truth == "algorithm":
        truths = _averaged([each for pair in truths for each in pair], cohorts)
    return pairs, truths


def _averaged(truths, cohorts):
    return [[pd.DataFrame(truths).mean().to_dict()] * 2] * cohorts


def simulate(design, count, strength, cohorts, **options):
    """`design` is (repeats, folds) for a cross-validation and (seeds,) for a fixed split."""
    by_fold = len(design) == 2
    random = np.random.default_rng([count, *design, list(SEPARATION).index(strength)])
    protocol = cross_validation if by_fold else fixed_split
    pairs, truths = protocol(*design, count, strength, cohorts, random, **options)
    tests, intervals = [], []
    for pair, its_truths in zip(pairs, truths, strict=True):
        for name in its_truths[0]:
            tests.append((name, *compare(pair[0][name], pair[1][name], by_fold)))
            for method, truth in zip(pair, its_truths, strict=True):
                intervals.append(
                    (name, truth[name], *interval(METRICS[name], method[name], by_fold))
                )
    tests = pd.DataFrame(tests, columns=["metric", *Comparison._fields])
    intervals = pd.DataFrame(intervals, columns=["metric", "truth", "low", "high"]).dropna()
    p = tests.set_index("metric")[["p", "p_uncorrected"]]
    rejected = (p < ALPHA).groupby("metric").sum() / p.groupby("metric").count()
    covered = intervals["truth"].between(intervals["low"], intervals["high"])
    return rejected.assign(
        covered=covered.groupby(intervals["metric"]).mean(),
        truth=intervals.groupby("metric")["truth"].mean(),
    )


def show(title, design, count, strength, cohorts, **options):
    shares = simulate(design, count, strength, cohorts, **options)

    def cell(column, worst):
        values = shares[column]
        return "none" if values.isna().all() else f"{values['auc']:.1%} ({worst(values):.1%})"

    cells = cell("p", np.max), cell("p_uncorrected", np.max), cell("covered", np.min)
    print("", title, count, f"{shares['truth']['auc']:.2f}", *cells, "", sep=" | ", flush=True)


def main(cohorts=1000):
    print(" | Protocol | Patients | True AUC | Default test | Uncorrected test | Coverage |")
    designs = {"3 x 4": (3, 4), "10 x 10": (10, 10), "3 seeds": (3,), "5 seeds": (5,)}
    for title, count, strength in product(designs, (30, 120), SEPARATION):
        # The case nearest to 7% needs a smaller sampling error.
        more = 4 if (title, count, strength) == ("10 x 10", 30, "weak") else 1
        show(title, designs[title], count, strength, more * cohorts)
    for count in (30, 120):
        show("1 seed, for the method", (1,), count, "good", cohorts)
        show("1 seed, for the trained model", (1,), count, "good", cohorts, truth="models")
        show("5 seeds, over training sets", (5,), count, "weak", cohorts, truth="algorithm")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
