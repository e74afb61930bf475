"""Score the lung probe's candidates on validation data. See docs/lung-probe.md.

python tests/calibration/lung_probe.py DATA    # the folder with covid-ct/ and medseg/
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from covbench.benchmark import Request
from covbench.benchmark.hardware import Hardware
from covbench.benchmark.methods.lung_probe import LungProbe, Settings
from covbench.datamodules.cache import load
from covbench.datamodules.cohort import Cohort
from covbench.datamodules.folds import Fold
from covbench.datamodules.readers.formats.lungs import lung_shares
from covbench.datamodules.readers.layouts import read_cohorts
from covbench.datamodules.readers.options import Options

DEFAULT = Settings()
LEAST_LUNG = 0.15


def validation_cohort(data):
    """Return COVID-CT without its test part, and every third Radiopaedia slice that shows lung."""
    sets = {cohort.name: cohort for cohort in read_cohorts(data, Options())}
    home, other = sets["covid-ct"], sets["medseg"]
    thinned = other.slices.query("site == 'radiopaedia'").iloc[::3]
    with_lung = [lung_shares(load(digest))[0] > LEAST_LUNG for digest in thinned["digest"]]
    other = replace(other, slices=thinned[with_lung].reset_index(drop=True))
    return Cohort.join([home.where(home.slices["split"] != "test"), other])


def alone_and_together(choices):
    return [*((each,) for each in choices), choices]


def main(data):
    cohort, runtime = validation_cohort(data), Hardware.choose(Request()).runtime
    labels, patients, away = cohort.labels, *cohort.slices[["patient", "site"]].to_numpy().T
    home, other = np.flatnonzero(away != "radiopaedia"), np.flatnonzero(away == "radiopaedia")
    folds = [
        (home[train], home[test])
        for seed in (0, 1)
        for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(
            home, labels[home], patients[home]
        )
    ]

    @cache
    def features(backbone, view, pixels):
        probe = LungProbe(Settings(backbones=[backbone], views=[view], pixels=pixels), runtime)
        probe.fit(cohort, Fold(train=home), seed=0)
        return probe.features(cohort, np.arange(len(cohort)))

    def auc(table, train, test):
        ridge = make_pipeline(StandardScaler(), RidgeClassifier(DEFAULT.penalty * table.shape[1]))
        ridge.fit(table[train], labels[train])
        return roc_auc_score(labels[test], ridge.decision_function(table[test]))

    print(f"{len(home)} slices of COVID-CT, {len(other)} of Radiopaedia")
    candidates = (224, 112), *map(alone_and_together, (DEFAULT.backbones, DEFAULT.views))
    for pixels, backbones, views in product(*candidates):
        table = np.hstack([features(*part, pixels) for part in product(backbones, views)])
        within = np.mean([auc(table, *fold) for fold in folds])
        print(pixels, *backbones, *views, f"{within:.3f} {auc(table, home, other):.3f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
