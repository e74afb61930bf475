"""Reading the cohorts under a path. While no file changes, the last reading is used again."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .. import cache
from ..cohort import Cohort
from ..errors import DataError
from .decoder import code_digest
from .files import File, list_files, split_suffix
from .findings import Findings
from .options import Options
from .sheets import SUFFIXES


class Reading(NamedTuple):
    """A cohort, with the files behind each of its notes."""

    cohort: Cohort
    remarks: dict[str, list[str]]


def read_cohorts(path: Path | str, options: Options | None = None) -> list[Cohort]:
    """Read the public sets under `path`, and the rest as one cohort. No file there is changed."""
    return [reading.cohort for reading in read(Path(path), options or Options(), labelled=True)]


def read(path: Path, options: Options, labelled: bool = False) -> list[Reading]:
    """Do as `read_cohorts`; but unless `labelled`, read scans with no labels at all as well."""
    if (folder := data_folder(path)) != path:
        if options.labels:
            raise DataError(f"{path}: is a sheet, and so is --labels. Give the scans' folder.")
        path, options = folder, replace(options, labels=path)
    if options.labels and not options.labels.is_file():
        raise DataError(f"{options.labels}: there is no such file. Check the path.")
    findings = Findings()
    files = list_files(path, findings)
    sheet = options.labels and File.at(str(options.labels), options.labels.name)
    code = code_digest(*sorted(Path(__file__).parents[1].rglob("*.py")))
    state = cache.digest(files, sheet, vars(findings), code)
    asked = cache.digest(str(path.resolve()), repr(options), labelled)
    stored = cache.recall(asked) or {}
    if state not in stored:
        # Imported late: it brings in scikit-learn, which takes longer than a second load.
        from .assembly import assemble

        readings = [_plain(*each) for each in assemble(path, files, options, findings, labelled)]
        stored = json.loads(json.dumps({state: readings}))
        if not findings.beyond:
            cache.keep(asked, stored)
    return [_restored(*each) for each in stored[state]]


def data_folder(path: Path) -> Path:
    """Return where the scans lie: for a sheet, that is the folder around it."""
    is_sheet = path.is_file() and split_suffix(path.name)[1] in (*SUFFIXES, "txt")
    return path.parent if is_sheet else path


def _plain(cohort: Cohort, remarks: dict[str, list[str]]) -> tuple[Any, ...]:
    return vars(cohort) | {"slices": cohort.slices.to_dict("list")}, remarks


def _restored(cohort: dict[str, Any], remarks: dict[str, list[str]]) -> Reading:
    cohort |= {key: tuple(cohort[key]) for key in ("credits", "notes")}
    cohort["slices"] = pd.DataFrame(cohort["slices"])
    return Reading(Cohort(**cohort), remarks)
