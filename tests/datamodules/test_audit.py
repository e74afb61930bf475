from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from covbench.datamodules import CrossValidation, DataError, FixedSplit, cache, phantom_cohort
from covbench.datamodules.audit import matching
from covbench.datamodules.audit.auditing import audit
from covbench.datamodules.audit.confounds import confounds
from covbench.datamodules.audit.screening import screen


def recompressed(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)


def rewindowed(picture):
    return (255 * ((picture - 20.0) / 190).clip(0, 1) ** 0.8).astype(np.uint8)


def lettered(picture):
    return cv2.putText(picture.copy(), "A", (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)


EDITS = {
    "shrunk": lambda picture: cv2.resize(picture, (90, 90), interpolation=cv2.INTER_AREA),
    "stretched": lambda picture: cv2.resize(picture, (220, 170)),
    "recompressed": recompressed,
    "mirrored": np.fliplr,
    "rewindowed": rewindowed,
    "cropped": lambda picture: picture[3:-7, 8:-2],
    "lettered": lettered,
    "everything": lambda picture: recompressed(
        cv2.resize(rewindowed(picture[6:-2, 3:-5][:, ::-1]), (200, 200))
    ),
}


@pytest.fixture(scope="module")
def clean():
    return phantom_cohort(patients=6, slices=3)


def with_copy(cohort, row, edit=np.copy, **values):
    """Append an edited copy of a slice, by default as a new patient with the same label."""
    original = cohort.slices.iloc[[row]]
    picture = np.ascontiguousarray(edit(cache.load(original["digest"].item())))
    name = f"copy-{len(cohort)}"
    own = {"image": name, "patient": name, "scan": name, "digest": cache.store(picture)}
    slices = pd.concat([cohort.slices, original.assign(**own | values)], ignore_index=True)
    return replace(cohort, slices=slices)


def named(findings):
    return {
        finding.kind: [{file.image for file in each.files} for each in finding.sets]
        for finding in findings
    }


def test_a_clean_phantom_raises_no_alarm(clean, phantom):
    assert audit(clean) == []
    assert audit(phantom) == []


@pytest.mark.parametrize("size", [32, 64, 128])
def test_thin_neighbouring_slices_are_not_copies(size):
    cohort = phantom_cohort(patients=2, slices=12, size=size)
    alternating = cohort.slices.assign(label=np.arange(len(cohort)) % 2)
    assert audit(cohort) == []
    assert len(screen(replace(cohort, slices=alternating), "patient")) == len(cohort)


def test_every_kind_of_planted_copy_is_found_and_nothing_else(clean):
    cohort, planted = clean, []
    for row, edit in zip(range(0, len(clean), 7), EDITS.values(), strict=True):
        cohort = with_copy(cohort, row, edit)
        planted.append(set(cohort.slices["image"].iloc[[row, -1]]))
    cohort = with_copy(cohort, 1)
    exact = set(cohort.slices["image"].iloc[[1, -1]])
    assert named(audit(cohort)) == {"near-copies": planted, "exact-copies": [exact]}


@pytest.mark.parametrize("values", [{}, {"patient": "site-a-000", "scan": "site-a-000"}])
def test_conflicting_pictures_are_left_out_only_under_the_patient_split(clean, values):
    cohort = with_copy(clean, 0, np.fliplr, label=1, **values)
    pair = set(cohort.slices["image"].iloc[[0, -1]])
    by_patient, as_published = screen(cohort, "patient"), screen(cohort, "paper")
    assert set(cohort.slices["image"]) - set(by_patient.slices["image"]) == pair
    assert as_published.digest() == cohort.digest()
    for screened, left_out in ((by_patient, True), (as_published, False)):
        conflict = audit(screened)[0]
        assert named([conflict]) == {"conflicting-labels": [pair]}
        assert (conflict.count, "left out" in conflict.sentence) == (2, left_out)


def test_copies_stay_together_by_patient_and_are_reported_where_the_paper_parts_them(clean):
    cohort = with_copy(clean, 0, EDITS["cropped"])
    protocol, last = CrossValidation(folds=3, repeats=6), len(clean)
    [kept] = protocol.experiments(screen(cohort, "patient"), "patient")
    assert all((0 in fold.test) == (last in fold.test) for fold in kept.folds)
    assert named(audit(kept.cohort, kept.folds)).keys() == {"near-copies"}

    [parted] = protocol.experiments(screen(cohort, "paper"), "paper")
    found = named(audit(parted.cohort, parted.folds))
    assert found["copies-cross-split"] == found["near-copies"]
    patients = cohort.slices["patient"]
    crossing = {p for f in parted.folds for p in set(patients[f.train]) & set(patients[f.test])}
    images = cohort.slices["image"][patients.isin(crossing)]
    assert set().union(*found["patients-cross-split"]) == set(images)


def test_a_given_split_is_audited_and_mended(clean):
    roles = np.where(np.arange(len(clean)) < 40, "train", "test")
    cohort = replace(clean, slices=clean.slices.assign(split=roles))
    cohort = with_copy(cohort, 0, rewindowed, split="test")
    images = cohort.slices["image"]
    found = named(audit(cohort))
    assert found["patients-cross-split"] == [set(images[39:42])]
    assert found["copies-cross-split"] == [set(images.iloc[[0, -1]])]
    [mended] = FixedSplit().experiments(screen(cohort, "patient"))
    assert named(audit(mended.cohort, mended.folds)).keys() == {"near-copies"}


def test_the_search_is_not_repeated_for_the_same_pictures(clean, monkeypatch):
    cohort = with_copy(clean, 0, np.fliplr)
    first = named(audit(cohort))
    monkeypatch.delattr(matching, "_search")
    assert named(audit(replace(cohort, slices=cohort.slices[::-1]))) == first != {}


@pytest.mark.parametrize("shapes", [[(70, 70)], [(70, 70), (80, 80)], [(1, 1), (2, 300), (90, 90)]])
def test_blank_tiny_and_lone_pictures_match_nothing(shapes):
    digests = [cache.store(np.full(shape, 9 * len(shapes), np.uint8)) for shape in shapes]
    assert matching.matches(digests) == []


def test_a_cohort_of_nothing_but_conflicts_is_refused(clean):
    cohort = with_copy(clean.where(clean.slices.index == 0), 0, label=1)
    with pytest.raises(DataError, match="every picture appears under both labels"):
        screen(cohort, "patient")


def files(random, patients=60, slices=10):
    """A table in which each patient has one site, size and format, whatever the label."""
    table = pd.DataFrame(
        {
            "patient": [f"p{number}" for number in range(patients)],
            "label": np.arange(patients) % 2,
            "site": random.choice(list("abcd"), patients),
            "width": random.integers(200, 600, patients),
            "height": random.integers(200, 600, patients),
            "encoding": random.choice(["PNG L", "JPEG RGB"], patients),
        }
    )
    table = table.loc[table.index.repeat(slices)].reset_index(drop=True)
    return table.assign(image=table.index.astype(str))


@pytest.mark.parametrize(
    ("column", "value", "kind"),
    [
        ("site", "e", "label-follows-site"),
        ("width", 1024, "label-follows-size"),
        ("encoding", "PNG RGBA", "label-follows-format"),
    ],
)
def test_a_planted_confound_is_named_with_its_files(column, value, kind):
    table = files(np.random.default_rng(0))
    planted = (table["label"] == 1) & (table.index < 480)
    table.loc[planted, column] = value
    found = named(confounds(table))
    assert found.keys() == {kind}
    assert set(table["image"][planted]) in found[kind]


def test_many_slices_of_few_patients_make_no_confound():
    random = np.random.default_rng(0)
    assert [found for _ in range(20) for found in confounds(files(random, patients=16))] == []
