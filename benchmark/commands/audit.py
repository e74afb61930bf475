"""`covbench audit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..data_options import Labels, Negative, Positive, Slices, Window, reading_options

MOST_SETS = 10

app = typer.Typer()


@app.command("audit")
def audit_data(
    path: Annotated[Path, typer.Argument(help="A folder, zip or manifest.")],
    labels: Labels = None,
    positive: Positive = None,
    negative: Negative = None,
    window: Window = None,
    slices: Slices = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every file.")] = False,
) -> None:
    """Find copies, conflicting labels, leaking splits and confounds in a data set."""
    from ...datamodules.audit.auditing import audit
    from ...datamodules.readers.layouts import read_cohorts
    from ..printing import console, show_finding

    options = reading_options(labels, positive, negative, window, slices)
    audits = [(cohort, audit(cohort)) for cohort in read_cohorts(path, options)]
    if as_json:
        listed = [
            {
                "dataset": cohort.name,
                "slices": len(cohort),
                "grouping": cohort.grouping,
                "findings": [finding.model_dump() for finding in findings],
            }
            for cohort, findings in audits
        ]
        typer.echo(json.dumps(listed, indent=1))
        return
    for cohort, findings in audits:
        console.print(f"{cohort.name}: {len(cohort):,} slices", style="bold")
        for finding in findings:
            show_finding(finding, MOST_SETS)
        if not findings:
            console.print("  Nothing found.")
    if any(findings for _, findings in audits):
        console.print("With --json, every file is listed.")
