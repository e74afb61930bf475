"""What an audit reports."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, Self

import pandas as pd
from pydantic import BaseModel

Kind = Literal[
    "conflicting-labels",
    "copies-cross-split",
    "patients-cross-split",
    "exact-copies",
    "near-copies",
    "label-follows-site",
    "label-follows-size",
    "label-follows-format",
    "inferred-patients",
    "unknown-patients",
]


class File(BaseModel, frozen=True):
    """A slice that a finding names."""

    image: str
    patient: str
    site: str
    label: int


class FileSet(BaseModel, frozen=True):
    """Slices that belong together: the copies of a picture, a patient's, or those of a format."""

    title: str
    files: list[File]


def file_sets(slices: pd.DataFrame, titles: Iterable[str]) -> list[FileSet]:
    """Gather the slices by their titles, in order of first appearance."""
    files = defaultdict(list)
    for title, row in zip(titles, slices[list(File.model_fields)].to_dict("records"), strict=True):
        files[title].append(File.model_validate(row))
    return [FileSet(title=title, files=own) for title, own in files.items()]


class Finding(BaseModel, frozen=True):
    """Only `sets` names files or patients; the rest may be sent around."""

    kind: Kind
    count: int
    """Of slices."""
    sentence: str
    sets: list[FileSet]

    @classmethod
    def of(cls, kind: Kind, sentence: str, sets: list[FileSet]) -> list[Self]:
        """Return the finding, or none where there are no files.

        `sentence` may hold the numbers {slices} and {sets}, and {s} for the plural of the latter.
        """
        count = sum(len(each.files) for each in sets)
        plural = "s" * (len(sets) != 1)
        sentence = sentence.format(slices=f"{count:,}", sets=f"{len(sets):,}", s=plural)
        return [cls(kind=kind, count=count, sentence=sentence, sets=sets)] if sets else []
