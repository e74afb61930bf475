"""Which slices belong together: patients, inferred where need be, and copies of a picture."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering

from .cohort import Cohort, Rows
from .framing import Framing

SLICES_A_PATIENT = 20
NEARBY_FILES = 5


def with_patients(cohort: Cohort) -> Cohort:
    """Fill in a cohort's missing patients, and say in `grouping` how."""
    slices = cohort.slices.copy()
    unknown = slices[slices["patient"] == ""]
    if not unknown.empty:
        thumbnails = cohort.pixels(Framing(32)).reshape(len(cohort), -1)
        cohort = replace(cohort, grouping="inferred")
        for number, (_, part) in enumerate(unknown.groupby(["site", "label"])):
            pictures = thumbnails[part.index].astype(np.float32)
            if _stored_by_patient(pictures):
                members = _runs_of_similar_files(pictures)
            else:
                members, cohort = np.arange(len(part)), replace(cohort, grouping="slice")
            slices.loc[part.index, "patient"] = [f"inferred-{number}-{m}" for m in members]
    slices["scan"] = slices["scan"].where(slices["scan"] != "", slices["patient"])
    return replace(cohort, slices=slices)


def groups(cohort: Cohort) -> Rows:
    """Return each slice's group, which no split may part: a patient's slices and their copies."""
    patients, pictures = (pd.factorize(cohort.slices[key])[0] for key in ("patient", "digest"))
    shows = sparse.coo_array((np.ones(len(cohort)), (patients, pictures))).tocsr()
    _, group_of_patient = sparse.csgraph.connected_components(shows @ shows.T)
    return group_of_patient[patients].astype(np.int64)


def _stored_by_patient(pictures: NDArray[np.float32]) -> bool:
    """Tell whether a slice's closest look-alike is a nearby file far more often than by chance."""
    count = len(pictures)
    probes = np.unique(np.linspace(0, count - 1, 500).astype(int))
    distances = (pictures**2).sum(1) - 2 * pictures[probes] @ pictures.T
    distances[np.arange(len(probes)), probes] = np.inf
    nearby = np.abs(distances.argmin(1) - probes) <= NEARBY_FILES
    return bool(nearby.mean() > 0.25 + 2 * NEARBY_FILES / count)


def _runs_of_similar_files(pictures: NDArray[np.float32]) -> Rows:
    """Cut the file order into runs by Ward's criterion, merging only neighbours."""
    neighbours = sparse.eye_array(len(pictures), k=1)
    ward = AgglomerativeClustering(
        max(1, round(len(pictures) / SLICES_A_PATIENT)), connectivity=neighbours + neighbours.T
    )
    return np.asarray(pd.factorize(ward.fit_predict(pictures))[0])
