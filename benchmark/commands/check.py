"""`covbench check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import InputError

app = typer.Typer()


@app.command()
def check(
    runs: Annotated[list[Path], Argument(help="Run folders.")],
    baseline: Annotated[Path, Option(help="The JSON file of expected scores.")],
    update: Annotated[
        bool, Option("--update", help="Write the baseline from these runs, one a seed.")
    ] = False,
    tolerance: Annotated[
        list[str] | None,
        Option(help="METRIC=VALUE or METHOD.METRIC=VALUE; repeatable. --update stores it."),
    ] = None,
    markdown: Annotated[Path | None, Option(help="Write a job summary to this file.")] = None,
    junit: Annotated[Path | None, Option(help="Write JUnit XML to this file.")] = None,
) -> None:
    """Check runs against a baseline. Exit 1 on drift, and 2 if they are not comparable."""
    from rich.console import Console, Group

    from ...reports.drift import render
    from ...reports.drift.check import exit_status
    from .. import gate

    console, tolerances = Console(highlight=False), tolerance or []
    if update:
        if markdown or junit:
            raise InputError(
                "--update checks nothing, so it has no --markdown or --junit to write."
            )
        recorded = gate.update_baseline(runs, baseline, tolerances)
        console.print(Group(*render.baseline_tables(recorded)))
        typer.echo(f"Wrote {baseline}")
        return
    findings = gate.check_runs(runs, baseline, tolerances)
    console.print(Group(*render.terminal(findings)))
    for path, form in ((markdown, render.markdown), (junit, render.junit)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(form(findings), encoding="utf-8")
    raise typer.Exit(exit_status(findings))
