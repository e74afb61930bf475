from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covbench.datamodules import Cohort, CrossValidation, DomainTransfer, FixedSplit
from covbench.datamodules.cohort import Slice, table
from covbench.datamodules.errors import UnsuitableCohortError

LESION = [[0.1, 0.1, 0.5, 0.5]]


def cohort_of(slices_by_patient, sites=2):
    """Patients alternate between the labels, and in pairs between the sites."""
    slices = [
        Slice(f"{p}/{z}", f"{p}/{z}", p % 2, f"s{p // 2 % sites}", f"p{p}", boxes=LESION * (p % 2))
        for p, count in enumerate(slices_by_patient)
        for z in range(count)
    ]
    return Cohort("made", table(slices))


def sides(cohort, fold, column="patient"):
    return [set(cohort.slices[column].iloc[rows]) for rows in fold.roles().values()]


@given(
    st.lists(st.integers(1, 12), min_size=8, max_size=40),
    st.sampled_from([CrossValidation(folds=4, repeats=2), FixedSplit(), DomainTransfer()]),
)
def test_no_patient_is_on_two_sides_of_a_fold(sizes, protocol):
    for cohort, folds, *_ in protocol.experiments(cohort_of(sizes)):
        for fold in folds:
            assert len(fold.train) > 0 < len(fold.test)
            assert not any(a & b for a, b in combinations(sides(cohort, fold), 2))


@pytest.mark.parametrize("split", ["patient", "paper"])
def test_ten_by_ten_tests_each_slice_once_a_repeat_in_fresh_balanced_folds(split):
    cohort = cohort_of([2] * 120)
    folds = CrossValidation(repeats=10, folds=10).experiments(cohort, split)[0].folds
    assert len({fold.test.tobytes() for fold in folds}) == 100
    assert {(len(fold.test), cohort.labels[fold.test].mean()) for fold in folds} == {(24, 0.5)}
    for repeat in range(10):
        tested = np.concatenate([fold.test for fold in folds if fold.repeat == repeat])
        assert sorted(tested) == list(range(240))
    train, _, _, test = sides(cohort, folds[0])
    assert bool(train & test) == (split == "paper")


def test_there_are_no_more_folds_than_patients_of_the_rarer_class():
    cohort = cohort_of([5] * 40, sites=1)
    rare = cohort.where((cohort.labels == 0) | cohort.slices["patient"].isin(["p1", "p3", "p5"]))
    folds = CrossValidation(folds=10).experiments(rare)[0].folds
    assert [rare.labels[fold.test].sum() for fold in folds] == [5, 5, 5]


def test_one_class_is_refused():
    cohort = cohort_of([2] * 12)
    with pytest.raises(UnsuitableCohortError, match="both classes"):
        CrossValidation().experiments(cohort.where(cohort.labels == 1))


def test_a_given_split_is_kept_but_for_training_slices_of_test_patients():
    cohort = cohort_of([2] * 8)
    cohort = replace(cohort, slices=cohort.slices.assign(split=["train"] * 11 + ["test"] * 5))
    as_published = FixedSplit(repeats=3).experiments(cohort, "paper")[0]
    by_patient = FixedSplit().experiments(cohort, "patient")[0]
    assert [len(fold.train) for fold in as_published.folds] == [11] * 3
    assert (len(by_patient.folds[0].train), len(by_patient.folds[0].test)) == (10, 5)
    assert "1 training or validation slices are left out" in by_patient.cohort.notes[0]


def test_a_transfer_tests_each_half_of_the_target_after_adapting_to_the_other():
    experiments = DomainTransfer().experiments(cohort_of([3] * 24, sites=3))
    assert len(experiments) == 6
    cohort, (first, second), *_ = experiments[0]
    assert sides(cohort, first, "site") == [{"s0"}, set(), {"s1"}, {"s1"}]
    assert (first.test.tolist(), second.test.tolist()) == (
        second.unlabelled.tolist(),
        first.unlabelled.tolist(),
    )


def test_the_papers_transfer_takes_its_negatives_from_held_out_source_patients():
    cohort, folds, *_ = DomainTransfer().experiments(cohort_of([3] * 32), "paper")[0]
    for fold in folds:
        tested = cohort.slices.iloc[fold.test]
        assert set(zip(tested["site"], tested["label"], strict=True)) == {("s0", 0), ("s1", 1)}
        train, _, unlabelled, test = sides(cohort, fold)
        assert unlabelled & test
        assert not train & test
    assert "site alone predicts the label" in cohort.notes[0]


def test_a_site_of_one_patient_costs_only_the_transfers_to_it():
    cohort = cohort_of([3] * 24, sites=3)
    kept = (cohort.slices["site"] != "s2") | (cohort.slices["patient"] == "p5")
    experiments = DomainTransfer().experiments(cohort.where(kept))
    assert len(experiments) == 4
    assert "s0 to s2 is not run: s2 needs two patients" in experiments[0].cohort.notes[0]
