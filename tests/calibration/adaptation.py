"""Whether adversarial training hides the phantom's site shift: the table in docs/papers/nia.md.

python tests/calibration/adaptation.py [METHOD...]
"""

import sys

import numpy as np
import pandas as pd
import torch
from torchmetrics.detection import MeanAveragePrecision

from covbench.benchmark.methods.base import Runtime
from covbench.benchmark.settings import make_method
from covbench.benchmark.site_classifier import guess_sites, probed_rows
from covbench.benchmark.suite import load_suites
from covbench.datamodules import DomainTransfer, phantom_cohort
from covbench.reports.metrics import a_distance

METHODS = ["faster-rcnn", "nia-grl", "nia-no-grl", "nia-network", "domain-adaptive", "few-shot"]


def distance(cohort, rows, features):
    guesses = pd.DataFrame(guess_sites(cohort, rows, features))
    guesses["site"] = cohort.slices["site"].to_numpy()[rows[guesses["position"]]]
    return a_distance(guesses, np.ones((1, len(guesses))))["a_distance"][0]


def ap50(method, cohort, rows):
    def lesions(boxes):
        boxes = torch.tensor(boxes).reshape(-1, 4)
        return {"boxes": 512 * boxes, "labels": torch.ones(len(boxes), dtype=torch.long)}

    found = [
        lesions(boxes[:, :4]) | {"scores": torch.tensor(boxes[:, 4])}
        for boxes in method.predict(cohort, rows).boxes
    ]
    true = [lesions(boxes) for boxes in cohort.slices["boxes"].iloc[rows]]
    return MeanAveragePrecision(backend="faster_coco_eval")(found, true)["map_50"].item()


def measure(method, cohort, fold):
    rows = probed_rows(cohort, fold)
    images = method.datamodule(cohort, fold).evaluation_batch(rows).images
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        places = method.module.eval()(images).float().flatten(2).mT.numpy()
    means, is_target = places.mean(1), np.isin(rows, fold.test)
    target, source = means[is_target], means[~is_target]
    gaps = np.abs(target.mean(0) - source.mean(0)) / np.sqrt((target.var(0) + source.var(0)) / 2)
    return {
        "slices": distance(cohort, rows, means),
        "places": distance(cohort, rows.repeat(places.shape[1]), np.concatenate(places)),
        "median gap": np.nanmedian(gaps),
        "target AP50": ap50(method, cohort, fold.test),
        "source AP50": ap50(method, cohort, fold.train[:100]),
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    (suite,) = load_suites("nia")
    protocol = DomainTransfer(sites=("site-a", "site-b"))
    cohort, (fold, _), _ = protocol.experiments(phantom_cohort(seed=1))[0]
    for name in sys.argv[1:] or METHODS:
        method = make_method(suite, name, suite.layers("quick", "phantom"), {}, Runtime(bf16=True))
        method.fit(cohort, fold, seed=0)
        print(name, *(f"{key} {value:.2f}" for key, value in measure(method, cohort, fold).items()))
