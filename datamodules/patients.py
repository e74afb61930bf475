"""Which slices belong together: patients, inferred where need be, and copies of a picture."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.neighbors import NearestNeighbors

from . import cache
from .cohort import GROUPINGS, Cohort, Grouping, Rows
from .framing import Framing

Thumbnails = NDArray[np.float32]

SLICES_A_RUN = 20
NEARBY_FILES = 5
CLOSEST = 10
GUESSED = "inferred-"
"""Begins the name of a patient whom neither an ID nor a scan tells."""


def with_patients(cohort: Cohort) -> Cohort:
    """Fill in a cohort's missing patients, and say in `grouping` how."""
    slices = cohort.slices.copy()
    groupings: list[Grouping] = [cohort.grouping]
    if (unknown := slices["patient"] == "").any():
        groupings.append("inferred")
        slices["patient"] = slices["patient"].mask(unknown, slices["scan"])
    for number, (_, site) in enumerate(slices[slices["patient"] == ""].groupby("site")):
        members, dependable = _remembered(replace(cohort, slices=site))
        slices.loc[site.index, "patient"] = [f"{GUESSED}{number}-{each}" for each in members]
        groupings.append("inferred" if dependable else "slice")
    slices["scan"] = slices["scan"].where(slices["scan"] != "", slices["patient"])
    return replace(cohort, slices=slices, grouping=max(groupings, key=GROUPINGS.index))


def groups(cohort: Cohort) -> Rows:
    """Return each slice's group, which no split may part: a patient's slices and their copies.

    Near copies are known only once the cohort is screened.
    """
    keys = cohort.slices.filter(["patient", "digest", "picture"])
    rows = pd.Series(np.arange(len(cohort)), keys.index)
    pairs = [np.c_[rows, rows.groupby(keys[key]).transform("first")] for key in keys]
    return linked(len(cohort), np.concatenate(pairs))


def linked(count: int, pairs: Rows) -> Rows:
    """Give `count` things numbers, the same to the two of each of (pairs, 2)."""
    links = sparse.coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (count, count))
    return sparse.csgraph.connected_components(links.tocsr())[1].astype(np.int64)


def _remembered(site: Cohort) -> tuple[list[int], bool]:
    key = cache.digest(site.digest(), cache.file_digest(Path(__file__)))
    members, dependable = cache.remember(key, lambda: _infer(site))
    return members, dependable


def _infer(site: Cohort) -> tuple[list[int], bool]:
    """Tell a site's patients from its file order, and whether that worked in each class."""
    pictures = site.pixels(Framing(32)).reshape(len(site), -1).astype(np.float32)
    classes = [np.flatnonzero(site.labels == label) for label in set(site.labels)]
    judged = [rows for rows in classes if len(rows) >= SLICES_A_RUN]
    if not judged or not all(_stored_by_patient(pictures[rows]) for rows in judged):
        return list(range(len(site))), False
    pairs = [rows[_runs_of_similar_files(pictures[rows])] for rows in judged]
    members = linked(len(site), np.concatenate([*pairs, _next_slices(pictures)]))
    return members.tolist(), len(judged) == len(classes)


def _stored_by_patient(pictures: Thumbnails) -> bool:
    """Tell whether a slice's closest look-alike is a nearby file far more often than by chance."""
    by_chance = 2 * NEARBY_FILES / len(pictures)
    gaps = np.abs(_closest(pictures, 1)[:, 0] - np.arange(len(pictures)))
    return bool((gaps <= NEARBY_FILES).mean() > by_chance + 0.25)


def _runs_of_similar_files(pictures: Thumbnails) -> Rows:
    """Cut the file order into runs by Ward's criterion; pair each file with the next of its run."""
    neighbours = sparse.eye_array(len(pictures), k=1)
    ward = AgglomerativeClustering(
        max(1, round(len(pictures) / SLICES_A_RUN)), connectivity=neighbours + neighbours.T
    )
    return _with_next(np.diff(ward.fit_predict(pictures)) == 0)


def _next_slices(pictures: Thumbnails) -> Rows:
    """Pair consecutive files that are among each other's closest look-alikes.

    This mends a scan that is longer than a run, or whose label changes on the way.
    """
    closest = _closest(pictures, min(CLOSEST, 1 + len(pictures) // SLICES_A_RUN))
    offsets = closest - np.arange(len(pictures))[:, None]
    return _with_next((offsets[:-1] == 1).any(1) & (offsets[1:] == -1).any(1))


def _closest(pictures: Thumbnails, count: int) -> Rows:
    search = NearestNeighbors(n_neighbors=count).fit(pictures)
    return np.asarray(search.kneighbors(return_distance=False))


def _with_next(joined: NDArray[np.bool_]) -> Rows:
    first = np.flatnonzero(joined)
    return np.column_stack([first, first + 1])
