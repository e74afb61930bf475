"""What covbench understood of a user's data, before anything is trained."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ..datamodules.cohort import Cohort
from ..datamodules.readers.layouts import Reading
from ..datamodules.readers.slices import UNLABELLED
from .request import Request
from .settings import make_protocol
from .sources import Sources
from .suite import load_suites

LABELS = {1: "positive", 0: "negative", UNLABELLED: "unlabelled"}
FILES_SHOWN = 5


def inspection(readings: Sequence[Reading]) -> dict[str, Any]:
    """Return what `data inspect --json` prints."""
    cohorts = [_described(*reading) for reading in readings]
    labelled = [cohort for cohort, _ in readings if UNLABELLED not in cohort.labels]
    return {"cohorts": cohorts, "suites": dict(_suites(labelled))}


def inspection_lines(found: dict[str, Any]) -> Iterator[str]:
    for cohort in found["cohorts"]:
        yield "{name}: {slices:,} slices, {annotated:,} with masks or boxes".format(**cohort)
        patients = {"patient": "known", "inferred": "inferred", "slice": "unknown"}
        if "unlabelled" not in cohort["labels"]:
            yield f"Patients are {patients[cohort['grouping']]}; ranked by {cohort['level']}.\n"
        yield pd.DataFrame(cohort["counts"]).to_string(index=False) + "\n"
        for remark, names in cohort["remarks"].items():
            yield f"{remark} ({len(names):,})"
            yield from (f"    {name}" for name in names[:FILES_SHOWN])
            yield from ["    ... --json lists all"] * (len(names) > FILES_SHOWN)
    for name, suite in found["suites"].items():
        yield from (f"{name} can run on {dataset}." for dataset in suite["runs_on"])
        yield from suite["skipped"]


def _described(cohort: Cohort, remarks: dict[str, list[str]]) -> dict[str, Any]:
    slices = cohort.slices.assign(label=cohort.slices["label"].map(LABELS))
    slices = slices.assign(
        **{key: slices[key].mask(slices[key] == "") for key in ("patient", "scan")}
    )
    keys = ["site", "label", *(["split"] if slices["split"].any() else [])]
    counts = slices.groupby(keys, as_index=False).agg(
        patients=("patient", "nunique"), scans=("scan", "nunique"), slices=("image", "size")
    )
    return {
        "name": cohort.name,
        "origin": cohort.origin,
        "level": cohort.level,
        "grouping": cohort.grouping,
        "slices": len(cohort),
        "patients": slices["patient"].nunique(),
        "annotated": int(slices["boxes"].notna().sum()),
        "labels": slices["label"].value_counts().to_dict(),
        "counts": counts.to_dict("records"),
        "remarks": remarks,
    }


def _suites(cohorts: Sequence[Cohort]) -> Iterator[tuple[str, dict[str, list[str]]]]:
    for suite in load_suites("all"):
        runs_on, skipped = [], [f"{suite.name} cannot run without labels: see --labels."]
        if cohorts:
            sources = Sources(Request(), cohorts)
            protocol = make_protocol(suite, suite.layers("smoke", "real"), {})
            runs_on = [each.cohort.name for each in sources.experiments(suite, protocol)]
            skipped = sources.skipped
        yield suite.name, {"runs_on": runs_on, "skipped": skipped}
