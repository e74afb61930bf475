"""A cohort: a table with a row per slice, and the way to its pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import cache
from .cache import Pixels
from .framing import Framing

Rows = NDArray[np.int64]
"""Positions in a cohort's table."""
Boxes = Sequence[Sequence[float]]
"""Left, top, right and bottom of each lesion, as shares of the slice's width and height."""
Grouping = Literal["patient", "inferred", "slice"]
"""Where the `patient` column comes from: the data, inference, or nowhere. Best first."""
GROUPINGS: tuple[Grouping, ...] = ("patient", "inferred", "slice")


class Slice(NamedTuple):
    """One row of a cohort."""

    image: str
    """Unique in its cohort; usually the file's path below the data folder."""
    digest: str
    """Names the decoded pixels in the cache."""
    label: int
    """1 for COVID-19, else 0."""
    site: str
    patient: str = ""
    """Empty until inferred, where the data does not say."""
    scan: str = ""
    split: str = ""
    """`train`, `val` or `test` where the data comes with a split."""
    boxes: Boxes | None = None
    """None where lesions are not annotated; empty where there are none."""
    width: int = 0
    height: int = 0
    encoding: str = ""
    """File format and colour mode, such as `PNG RGBA`."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Slices with their labels, patients and sites. `slices` has the columns of `Slice`."""

    name: str
    slices: pd.DataFrame
    origin: Literal["public", "phantom", "user"] = "user"
    grouping: Grouping = "patient"
    level: Literal["slice", "patient"] = "slice"
    """What a label describes, and so the level at which methods are ranked."""
    credits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What a reader of the results should know. Printed on the leaderboard: no paths or IDs."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put several cohorts into one. Their sites and patients are taken to be distinct."""
        tables = [
            part.slices.assign(
                **{key: part.name + "/" + part.slices[key] for key in ("image", "patient", "scan")}
            )
            for part in parts
        ]
        return replace(
            parts[0],
            name="+".join(part.name for part in parts),
            slices=pd.concat(tables, ignore_index=True).assign(split=""),
            grouping=max((part.grouping for part in parts), key=GROUPINGS.index),
            credits=tuple(credit for part in parts for credit in part.credits),
            notes=tuple(note for part in parts for note in part.notes),
        )

    def __len__(self) -> int:
        return len(self.slices)

    @property
    def labels(self) -> NDArray[np.int64]:
        return self.slices["label"].to_numpy(np.int64)

    @property
    def sites(self) -> list[str]:
        return sorted(set(self.slices["site"]))

    def where(self, keep: "pd.Series[bool] | NDArray[np.bool_]") -> Self:
        """Return the cohort of the slices that `keep` marks."""
        return replace(self, slices=self.slices[keep].reset_index(drop=True))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def pixels(self, framing: Framing) -> Pixels:
        """Return every slice as (slices, size, size), memory-mapped."""
        return framing.stack(list(self.slices["digest"]))

    def digest(self, rows: Rows | None = None) -> str:
        """Name all that a method can learn from these rows, whatever the files are called."""
        chosen = self.slices if rows is None else self.slices.iloc[rows]
        content = ["digest", "label", "site", "boxes", "width", "height", "encoding"]
        patients = pd.factorize(chosen["patient"])[0].tolist()
        return cache.digest([chosen[column].tolist() for column in content], patients)


def table(slices: Iterable[Slice]) -> pd.DataFrame:
    """Return a cohort's table."""
    return pd.DataFrame(list(slices), columns=list(Slice._fields))
