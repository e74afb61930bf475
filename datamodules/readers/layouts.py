"""Finding the cohorts under a path."""

from pathlib import Path

from ..cohort import Cohort, table
from ..errors import DataError
from ..patients import with_patients
from .images import read_slices
from .public import PUBLIC_SETS


def read_cohorts(path: Path | str) -> list[Cohort]:
    """Read the data set at `path`, or each one directly below it. No file there is changed."""
    path = Path(path)
    if not path.is_dir():
        raise DataError(f"{path}: there is no such folder. Check the path given to --data.")
    cohorts = [
        Cohort(
            known.name,
            table(read_slices(known.entries(folder), folder)),
            origin="public",
            credits=(known.credit,),
        )
        for folder in (path, *sorted(path.iterdir()))
        for known in PUBLIC_SETS
        if (folder / known.landmark).exists()
    ]
    if not cohorts:
        names = ", ".join(known.name for known in PUBLIC_SETS)
        raise DataError(f"{path}: holds none of the known data sets ({names}). See docs/data.md.")
    return [with_patients(cohort) for cohort in cohorts]
