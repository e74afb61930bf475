from dataclasses import replace

import numpy as np
import pytest

from covbench.datamodules import phantom_cohort
from covbench.datamodules.audit.auditing import audit
from covbench.datamodules.audit.leaks import guessed_patients
from covbench.datamodules.cohort import Cohort
from covbench.datamodules.patients import groups, with_patients


def hidden(cohort, **columns):
    slices = cohort.slices.assign(**{"patient": "", "scan": ""} | columns)
    return replace(cohort, slices=slices.reset_index(drop=True))


def parted(known, inferred):
    """Return the share of true patients that lie in more than one inferred patient."""
    pieces = inferred.slices["patient"].groupby(known.slices["patient"].to_numpy()).nunique()
    return (pieces > 1).mean()


@pytest.fixture(scope="module")
def short_scans():
    return phantom_cohort(patients=20, slices=4, size=32)


@pytest.fixture(scope="module")
def long_scans():
    return phantom_cohort(patients=2, slices=45, size=64)


def test_hidden_patients_are_kept_whole(short_scans):
    inferred = with_patients(hidden(short_scans))
    assert inferred.grouping == "inferred"
    assert parted(short_scans, inferred) == 0
    assert inferred.slices["patient"].nunique() >= 10
    assert "inferred-patients" in [finding.kind for finding in audit(inferred)]


def test_the_audit_lists_only_the_patients_that_were_inferred(short_scans, long_scans):
    def known_as(cohort, ids):
        return replace(cohort, slices=cohort.slices.assign(known_as=ids))

    known = known_as(long_scans, [(each,) for each in long_scans.slices["patient"]])
    unknown = known_as(with_patients(hidden(short_scans)), [()] * len(short_scans))
    both = Cohort.join([replace(known, name="known"), replace(unknown, name="unknown")])
    (finding,) = guessed_patients(both)
    listed = [file.image for each in finding.sets for file in each.files]
    assert sorted(listed) == sorted("unknown/" + short_scans.slices["image"])


def test_a_long_scan_whose_label_changes_is_one_patient(long_scans):
    lesion_ends = (np.arange(len(long_scans)) % 45 < 20).astype(int)
    inferred = with_patients(hidden(long_scans, label=lesion_ends))
    assert inferred.grouping == "inferred"
    assert parted(long_scans, inferred) <= 1 / 6
    assert inferred.slices["patient"].nunique() >= 6


def test_shuffled_files_are_never_called_split_by_patient(short_scans):
    shuffled = replace(short_scans, slices=short_scans.slices.sample(frac=1, random_state=0))
    inferred = with_patients(hidden(shuffled))
    assert inferred.grouping == "slice"
    assert "unknown-patients" in [finding.kind for finding in audit(inferred)]


def test_one_shuffled_class_is_enough_to_say_so(short_scans):
    healthy, ill = (own for _, own in short_scans.slices.groupby("label"))
    order = [*healthy.index, *ill.sample(frac=1, random_state=0).index]
    cohort = replace(short_scans, slices=short_scans.slices.loc[order])
    inferred = with_patients(hidden(cohort))
    assert inferred.grouping == "slice"
    assert inferred.slices["patient"].is_unique


def test_independent_slices_are_not_grouped():
    independent = with_patients(hidden(phantom_cohort(patients=50, slices=1, size=32)))
    assert independent.grouping == "slice"
    assert len(set(groups(independent))) == len(independent)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_slices_is_split_by_slice(short_scans, count):
    few = short_scans.where(short_scans.slices.index < count)
    assert with_patients(hidden(few)).grouping == "slice"


def test_known_patients_are_untouched_and_known_scans_stand_in(short_scans):
    assert with_patients(short_scans).slices.equals(short_scans.slices)
    assert with_patients(short_scans).grouping == "patient"
    by_scan = with_patients(hidden(short_scans, scan=short_scans.slices["scan"]))
    assert by_scan.grouping == "inferred"
    assert by_scan.slices["patient"].equals(short_scans.slices["scan"])


def test_copies_chain_patients_into_one_group(short_scans):
    slices = short_scans.slices[:16].assign(picture=np.arange(16))
    slices.loc[4, "digest"] = slices.loc[0, "digest"]
    slices.loc[8, "picture"] = slices.loc[7, "picture"]
    assert groups(replace(short_scans, slices=slices)).tolist() == [0] * 12 + [1] * 4
