"""Protocols: how a cohort becomes folds."""

from abc import abstractmethod
from dataclasses import replace
from itertools import permutations
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from . import patients
from .cohort import Cohort, Rows
from .errors import UnsuitableCohortError
from .folds import Fold, deal

Split = Literal["patient", "paper"]
Kind = Literal["cross-validation", "fixed-split", "transfer"]

MOST_SEEDS = 5
"""On an external test set, the repeats of a cross-validation become this many seeds at most."""


class Experiment(NamedTuple):
    """A cohort with its folds: what every method on one board is given."""

    cohort: Cohort
    folds: list[Fold]
    kind: Kind
    """Decides which statistics apply."""


class Protocol(BaseModel, frozen=True, extra="forbid"):
    """Turns a cohort into experiments."""

    repeats: PositiveInt = 1
    """Fresh partitions in a cross-validation; elsewhere training seeds on the same partition."""
    seed: int = Field(default=0, ge=0, lt=2**32)

    @abstractmethod
    def experiments(self, cohort: Cohort, split: Split = "patient") -> list[Experiment]:
        """Return the experiments, or raise `UnsuitableCohortError` with the reason."""

    def external(self, cohort: Cohort) -> Experiment:
        """Train on the slices whose split is `train`, and test on those of another cohort."""
        seeds = FixedSplit(repeats=min(self.repeats, MOST_SEEDS))
        if set(cohort.slices["split"]) != {"train", "test"}:
            raise UnsuitableCohortError(
                "every patient is in both cohorts, by ID or by picture; "
                "if they are different people, give them different IDs"
            )
        return seeds.experiments(cohort)[0]

    def _repeated(self, folds: list[Fold]) -> list[Fold]:
        return [replace(fold, repeat=repeat) for repeat in range(self.repeats) for fold in folds]


class CrossValidation(Protocol, frozen=True):
    """Repeated stratified k-fold. The papers split by slice."""

    kind: Literal["cross-validation"] = "cross-validation"
    folds: int = Field(default=10, ge=2)

    def experiments(self, cohort: Cohort, split: Split = "patient") -> list[Experiment]:
        rows, groups = np.arange(len(cohort)), _groups(cohort, split)
        folds = [
            Fold(train=np.setdiff1d(rows, test), test=test, repeat=repeat, index=index)
            for repeat in range(self.repeats)
            for index, test in enumerate(
                deal(cohort, rows, groups, self.folds, (1000 * self.seed + repeat) % 2**32)
            )
        ]
        return [_classification(cohort, folds, self.kind)]


class FixedSplit(Protocol, frozen=True):
    """The split that the data came with, or else a quarter held out."""

    kind: Literal["fixed-split"] = "fixed-split"

    def experiments(self, cohort: Cohort, split: Split = "patient") -> list[Experiment]:
        rows, groups = np.arange(len(cohort)), _groups(cohort, split)
        train, val, test = (rows[cohort.slices["split"] == r] for r in ("train", "val", "test"))
        if not (len(train) and len(test)):
            test = deal(cohort, rows, groups, 4, self.seed)[0]
            folds = self._repeated([Fold(np.setdiff1d(rows, test), test)])
            return [_classification(cohort, folds, self.kind)]
        # Training gives way, not the test set, so that scores remain comparable with others'.
        clean_val = val[~np.isin(groups[val], groups[test])]
        clean_train = train[~np.isin(groups[train], groups[np.union1d(clean_val, test)])]
        if not len(clean_train):
            raise UnsuitableCohortError("every training patient is also among the tested ones")
        if leaks := len(train) + len(val) - len(clean_train) - len(clean_val):
            cohort = cohort.noting(
                f"{leaks} training or validation slices are left out: their patient, or a copy "
                "of them, is also in a later part of the given split."
            )
        folds = self._repeated([Fold(clean_train, test, clean_val)])
        return [_classification(cohort, folds, self.kind)]


class DomainTransfer(Protocol, frozen=True):
    """From each annotated site to each other one.

    The target is dealt into halves. A method adapts to one without its labels and is tested on
    the other; then the halves swap.
    """

    kind: Literal["transfer"] = "transfer"
    sites: tuple[str, ...] | None = None
    """Transfer among these sites only."""

    def experiments(self, cohort: Cohort, split: Split = "patient") -> list[Experiment]:
        annotated = annotated_slices(cohort)
        with_lesions = annotated.where(annotated.labels == 1).sites
        for site in set(self.sites or ()) - set(with_lesions):
            raise UnsuitableCohortError(f"it has no site {site} with lesion masks or boxes")
        sites = [site for site in with_lesions if site in (self.sites or with_lesions)]
        if len(sites) < 2:
            raise UnsuitableCohortError("it needs lesion masks or boxes at two or more sites")
        experiments, notes = [], []
        for source, target in permutations(sites, 2):
            named = replace(annotated, name=f"{cohort.name}: {source} to {target}")
            try:
                experiments.append(self._direction(named, source, target, split))
            except UnsuitableCohortError as reason:
                notes.append(f"{source} to {target} is not run: {reason}.")
        if not experiments:
            raise UnsuitableCohortError(" ".join(notes).removesuffix("."))
        return [each._replace(cohort=each.cohort.noting(*notes)) for each in experiments]

    def external(self, cohort: Cohort) -> Experiment:
        """Transfer from all sites of one cohort to all of another."""
        annotated = annotated_slices(cohort)
        sides = annotated.slices["split"].map({"train": "source", "test": "target"})
        if sides[annotated.labels == 1].nunique() < 2:
            raise UnsuitableCohortError("it needs lesion masks or boxes in both cohorts")
        pooled = replace(annotated, slices=annotated.slices.assign(site=sides))
        return self._direction(pooled, "source", "target", "patient")

    def _direction(self, cohort: Cohort, source: str, target: str, split: Split) -> Experiment:
        cohort = cohort.where(cohort.slices["site"].isin([source, target]))
        rows, groups = np.arange(len(cohort)), _groups(cohort, split)
        train, tested = (rows[cohort.slices["site"] == site] for site in (source, target))
        shared = np.isin(groups[train], groups[tested])
        if shared.any():
            train = train[~shared]
            cohort = cohort.noting(
                f"{shared.sum()} source slices are left out: their patient, or a copy of them, is "
                "also at the target site."
            )
        if not cohort.labels[train].any():
            raise UnsuitableCohortError(f"every patient of {source} is also one of {target}")
        negatives = [train[:0]] * 2
        if split == "paper" and len(held_out := self._source_negatives(cohort, train)):
            patient = patients.groups(cohort)
            train = train[~np.isin(patient[train], patient[held_out])]
            tested, negatives = tested[cohort.labels[tested] == 1], np.array_split(held_out, 2)
            cohort = cohort.noting(
                "As in the paper, test positives come from the target site and test negatives "
                "from the source site, so the site alone predicts the label."
            )
        if len(set(groups[tested])) < 2:
            raise UnsuitableCohortError(f"{target} needs two patients, to adapt on and to test")
        # Dealt as one class: the target's labels steer nothing that a method sees.
        blind = replace(cohort, slices=cohort.slices.assign(label=0))
        halves = deal(blind, tested, groups, 2, self.seed)
        folds = [
            Fold(train, np.union1d(halves[i], negatives[i]), unlabelled=halves[1 - i], index=i)
            for i in range(2)
        ]
        return Experiment(cohort, self._repeated(folds), self.kind)

    def _source_negatives(self, cohort: Cohort, source: Rows) -> Rows:
        """Return the lesion-free slices of a quarter of the source patients who have some."""
        healthy: Rows = source[cohort.labels[source] == 0]
        groups = patients.groups(cohort)
        if len(set(groups[healthy])) < 2:
            return healthy[:0]
        return deal(cohort, healthy, groups, 4, self.seed)[0]


def annotated_slices(cohort: Cohort) -> Cohort:
    """Return the slices with masks or boxes, each labelled by its own and not by its scan's."""
    cohort = cohort.where(cohort.slices["boxes"].notna())
    labels = cohort.slices["boxes"].map(bool).astype(np.int64)
    return replace(cohort, slices=cohort.slices.assign(label=labels), level="slice")


def _groups(cohort: Cohort, split: Split) -> Rows:
    return patients.groups(cohort) if split == "patient" else np.arange(len(cohort))


def _classification(cohort: Cohort, folds: list[Fold], kind: Kind) -> Experiment:
    if any(len(set(cohort.labels[fold.train])) < 2 for fold in folds):
        raise UnsuitableCohortError("it needs both classes among the training slices")
    return Experiment(cohort, folds, kind)
