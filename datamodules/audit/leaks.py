"""Copies, and what lies on both sides of a split."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..folds import Fold
from .findings import FileSet, Finding, file_sets
from .screening import Screened, conflicting


def conflicts(cohort: Screened) -> Iterator[Finding]:
    sentence = "{slices} slices show {sets} picture{s} under both labels."
    kept = cohort.slices[conflicting(cohort.slices)]
    yield from Finding.of("conflicting-labels", sentence, _sets(kept, "picture"))
    left_out = _sets(cohort.left_out, "picture")
    yield from Finding.of("conflicting-labels", f"{sentence} They are left out.", left_out)


def crossings(cohort: Screened, folds: Sequence[Fold]) -> Iterator[Finding]:
    slices = cohort.slices
    yield from Finding.of(
        "copies-cross-split",
        "Copies of {sets} picture{s} lie on both sides of a split ({slices} slices).",
        _sets(slices[_crossing(slices["picture"], folds)], "picture"),
    )
    patient = "patient" if cohort.grouping == "patient" else "inferred patient"
    yield from Finding.of(
        "patients-cross-split",
        f"Slices of {{sets}} {patient}{{s}} lie on both sides of a split ({{slices}} slices).",
        _sets(slices[_crossing(slices["patient"], folds)], "patient"),
    )


def copies(cohort: Screened) -> Iterator[Finding]:
    slices = cohort.slices
    yield from Finding.of(
        "exact-copies",
        "{slices} slices are exact copies of {sets} picture{s}.",
        _sets(slices[slices.duplicated("digest", keep=False)], "digest"),
    )
    yield from Finding.of(
        "near-copies",
        "{slices} slices are near copies of {sets} picture{s}.",
        _sets(slices[slices.groupby("picture")["digest"].transform("nunique") > 1], "picture"),
    )


def guessed_patients(cohort: Screened) -> Iterator[Finding]:
    if cohort.grouping == "inferred":
        sentence = (
            "Patient IDs are missing, so patients are inferred. A real patient may still lie on "
            "both sides of a split."
        )
        slices = cohort.slices
        guessed = slices[slices["known_as"].str.len() == 0] if "known_as" in slices else slices
        yield from Finding.of("inferred-patients", sentence, _sets(guessed, "patient"))
    if cohort.grouping == "slice":
        sentence = (
            "Patient IDs are missing and cannot all be inferred, so any split is by slice and "
            "may flatter every method."
        )
        yield from Finding.of("unknown-patients", sentence, _sets(cohort.slices, "site"))


def _crossing(keys: "pd.Series[str]", folds: Sequence[Fold]) -> NDArray[np.bool_]:
    """Mark the slices whose key has two roles in some fold."""
    numbers = pd.factorize(keys)[0]
    crosses = np.zeros(len(keys), bool)
    for fold in folds:
        present = [np.unique(numbers[rows]) for rows in fold.roles().values()]
        crosses |= np.bincount(np.concatenate(present), minlength=len(keys)) > 1
    return crosses[numbers]


def _sets(slices: pd.DataFrame, key: str) -> list[FileSet]:
    if key in ("patient", "site"):
        return file_sets(slices, slices[key])
    return file_sets(slices, [f"picture {number + 1}" for number in pd.factorize(slices[key])[0]])
