"""`covbench list`."""

import json
from typing import Annotated

import typer

app = typer.Typer()


@app.command("list")
def list_suites(
    suite_name: Annotated[str, typer.Option("--suite", help="One suite, or a YAML file.")] = "all",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
) -> None:
    """Show the suites and their methods."""
    from ..specs import installed
    from ..suite import load_suites

    suites = load_suites(suite_name)
    if as_json:
        shown = {"name", "title", "source", "public_data", "protocol", "methods"}
        typer.echo(json.dumps([suite.model_dump(include=shown) for suite in suites], indent=1))
        return
    for suite in suites:
        typer.secho(f"{suite.name}: {suite.title}", bold=True)
        for name, entry in suite.methods.items():
            when = {
                (): " (on request)",
                ("real",): " (on real data)",
                ("phantom",): " (on the phantom, or on request)",
            }.get(entry.default_on, "")
            when = " (always)" if entry.shortcut else when
            typer.echo(f"  {name:<26}{entry.title or entry.model}{when}")
    if points := installed():
        typer.secho("Installed models, for --model", bold=True)
        for name, point in points.items():
            typer.echo(f"  {name:<26}{point.value}")
