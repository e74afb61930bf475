"""`covbench data`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer, echo

from ..data_options import Labels, Negative, Positive, Slices, Window, reading_options
from ..destinations import refuse_inside, refuse_unless_empty

Data = Annotated[Path, Argument(help="A folder, a zip or a manifest.")]
Out = Annotated[Path, Argument(help="A new or empty folder.")]

data = Typer(help="Inspect, convert, generate or download scans.", no_args_is_help=True)
app = Typer()
app.add_typer(data, name="data")


@data.command()
def inspect(
    path: Data,
    labels: Labels = None,
    positive: Positive = None,
    negative: Negative = None,
    window: Window = None,
    slices: Slices = None,
    contact_sheet: Annotated[
        Path | None, Option(help="A new PNG file for it.", show_default="in the cache")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every file.")] = False,
) -> None:
    """Show what was understood and what was left out, and draw a contact sheet."""
    from ...datamodules.contact_sheet import write_contact_sheet
    from ...datamodules.readers.layouts import data_folder, read
    from ..inspection import inspection, inspection_lines

    if contact_sheet:
        refuse_inside(contact_sheet, data_folder(path))
    readings = read(path, reading_options(labels, positive, negative, window, slices))
    sheet = write_contact_sheet([reading.cohort for reading in readings], contact_sheet)
    found = inspection(readings) | {"contact_sheet": str(sheet)}
    lines = [*inspection_lines(found), f"\nCheck that these are upright chests: {sheet}"]
    echo(json.dumps(found, indent=1) if as_json else "\n".join(lines))


@data.command()
def convert(
    path: Data,
    out: Out,
    labels: Labels = None,
    positive: Positive = None,
    negative: Negative = None,
    window: Window = None,
    slices: Slices = None,
) -> None:
    """Write the slices that a run would use as upright PNGs, with a manifest.csv."""
    from ...datamodules.conversion import write_cohort
    from ...datamodules.readers.layouts import data_folder, read

    refuse_unless_empty(out)
    refuse_inside(out, data_folder(path))
    readings = read(path, reading_options(labels, positive, negative, window, slices))
    for cohort, _ in readings:
        folder = out / cohort.name if len(readings) > 1 else out
        write_cohort(cohort, folder)
        echo("\n".join([*cohort.notes, f"{len(cohort):,} slices are in {folder}."]))


@data.command()
def phantom(
    out: Out,
    kind: Annotated[Literal["png", "dicom", "nifti"], Option("--format")] = "png",
    patients: Annotated[int, Option(min=1, help="At each of three sites.")] = 12,
    slices: Annotated[int, Option(min=1, max=1000, help="For each patient.")] = 4,
    size: Annotated[int, Option(min=32, max=1024, help="Pixels along a side.")] = 128,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Write generated chests as a user's data would come, to try things out."""
    from ...datamodules.phantom.scans import phantom_scans
    from ...datamodules.phantom_files import write_phantom

    refuse_unless_empty(out)
    write_phantom(phantom_scans(seed, patients, slices, size), out, kind)
    echo(f"The phantom is in {out}. Its patients are generated, not real.")


@data.command()
def fetch(
    name: Literal["covid-ct", "sars-cov-2-ct", "medseg", "all"],
    out: Annotated[Path, Option(help="Each set gets a folder below this one.")] = Path("data"),
) -> None:
    """Download a public data set, and check it."""
    from ...datamodules.errors import DataError
    from ...datamodules.fetching import DOWNLOADS, fetch_set, terms

    failures = []
    for each in DOWNLOADS if name == "all" else [name]:
        echo(terms(each))
        try:
            echo(f"{len(fetch_set(each, out / each)):,} slices are in {out / each}.\n")
        except DataError as error:
            failures.append(str(error))
    if failures:
        raise DataError("\n\n".join(failures))
