"""How well copies are found and patients inferred, on the phantom and the three public sets.

python tests/calibration/audit.py DATA
"""

import sys
from dataclasses import replace

import cv2
import numpy as np

from covbench.benchmark.methods.base import Runtime
from covbench.benchmark.methods.shortcuts import NearestThumbnail, NoSettings
from covbench.datamodules import CrossValidation, cache, phantom_cohort, read_cohorts
from covbench.datamodules.audit.matching import matches
from covbench.datamodules.audit.screening import screen
from covbench.datamodules.patients import with_patients

EACH = 20
random = np.random.default_rng(0)


def rescaled(picture):
    factor = random.choice([0.6, 0.75, 1.5])
    how = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=how)


def recompressed(picture):
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 90))]
    return cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_GRAYSCALE)


def mirrored(picture):
    return picture[:, ::-1].copy()


def rewindowed(picture):
    black, white, gamma = random.uniform([-20, 190, 0.7], [40, 290, 1.4])
    return (255 * ((picture - black) / (white - black)).clip(0, 1) ** gamma).astype(np.uint8)


def cropped(picture):
    (top, left), (bottom, right) = (random.uniform(0, 0.08, (2, 2)) * picture.shape).astype(int)
    return picture[top : -bottom or None, left : -right or None].copy()


def all_five(picture):
    return recompressed(rescaled(rewindowed(mirrored(cropped(picture)))))


def show_copies(cohort):
    digests = list(cohort.slices["digest"])
    planted = {
        edit.__name__: [
            {name, cache.store(edit(cache.load(name)))}
            for name in random.choice(digests, EACH, replace=False).tolist()
        ]
        for edit in (rescaled, recompressed, mirrored, rewindowed, cropped, all_five)
    }
    copies = [name for pairs in planted.values() for pair in pairs for name in pair]
    found = [{match.first, match.second} for match in matches(digests + copies)]
    counts = {edit: sum(pair in found for pair in pairs) for edit, pairs in planted.items()}
    print(f"{cohort.name}, found of {EACH}: {counts}")


def show_patients(name, known):
    hidden = with_patients(replace(known, slices=known.slices.assign(patient="", scan="")))
    print(f"{name}: {len(known)} slices, grouping {hidden.grouping}")
    true = known.slices.set_index("image")["patient"]
    for split in ("paper", "patient"):
        protocol = CrossValidation(folds=4, repeats=3)
        [(cohort, folds, _)] = protocol.experiments(screen(hidden, split), split)
        patients, leaked, right = true[cohort.slices["image"]].to_numpy(), [], []
        for fold in folds:
            method = NearestThumbnail(NoSettings(), Runtime())
            method.fit(cohort, fold, 0)
            positive = method.predict(cohort, fold.test).scores >= 0.5
            right.extend(positive == cohort.labels[fold.test])
            leaked.extend(np.isin(patients[fold.test], patients[fold.train]))
        sizes = [len(fold.test) for fold in folds]
        shares = [cohort.labels[fold.test].mean() for fold in folds]
        print(
            f"  --split {split}: {np.mean(leaked):.1%} leak, accuracy {np.mean(right):.3f}; folds "
            f"of {min(sizes)} to {max(sizes)}, {min(shares):.0%} to {max(shares):.0%} positive"
        )


def main():
    cohorts = {cohort.name: cohort for cohort in (phantom_cohort(), *read_cohorts(sys.argv[1]))}
    for cohort in cohorts.values():
        show_copies(cohort)
    covid, medseg = cohorts["covid-ct"], cohorts.pop("medseg")
    cohorts["radiopaedia"] = volumes = medseg.where(medseg.slices["site"] == "radiopaedia")
    by_class = volumes.slices.sort_values("label", kind="stable", ignore_index=True)
    cohorts["radiopaedia, a folder for each class"] = replace(volumes, slices=by_class)
    cohorts["phantom, one slice a patient"] = phantom_cohort(patients=200, slices=1)
    cohorts["covid-ct, one slice a patient"] = covid.where(~covid.slices.duplicated("patient"))
    for name, cohort in cohorts.items():
        show_patients(name, cohort)


if __name__ == "__main__":
    main()
