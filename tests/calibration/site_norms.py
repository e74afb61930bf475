"""Do per-site norms beat one joint set, as the sites move apart?

    python tests/calibration/site_norms.py

prints the table of docs/papers/multisite.md, in about a minute and a half on one core.
"""

import logging
import warnings
from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from covbench.benchmark import Request, make_plan
from covbench.datamodules import CrossValidation, cache, phantom_cohort

BLACK_LEVEL = {"site-b": 0, "site-c": 200}


def moved_apart(cohort):
    """Cut two sites' contrast to a fifth, and make one dark and the other bright."""

    def moved(digest, site):
        if site not in BLACK_LEVEL:
            return digest
        return cache.store(cache.load(digest) // 5 + BLACK_LEVEL[site])

    digests = list(map(moved, cohort.slices["digest"], cohort.slices["site"]))
    return replace(cohort, slices=cohort.slices.assign(digest=digests))


def auc(method, cohort, fold):
    method.fit(cohort, fold, fold.index)
    return roc_auc_score(cohort.labels[fold.test], method.predict(cohort, fold.test).scores)


def main():
    torch.set_num_threads(1)
    trials = make_plan(Request(suite="multisite", device="cpu")).boards[0].trials
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    phantom = phantom_cohort(seed=1)
    folds = CrossValidation(folds=4).experiments(phantom)[0].folds
    print("| Phantom | `joint` | `sepnorm` | Folds that `sepnorm` wins |\n|---|---|---|---|")
    for name, cohort in (("As generated", phantom), ("Sites moved apart", moved_apart(phantom))):
        joint, separate = (
            np.array([auc(trials[method][0].method, cohort, fold) for fold in folds])
            for method in ("joint", "sepnorm")
        )
        wins = (separate > joint).sum()
        print(f"| {name} | {joint.mean():.3f} | {separate.mean():.3f} | {wins} of {len(folds)} |")


if __name__ == "__main__":
    main()
