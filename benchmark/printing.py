"""The console, and the audit's findings on it. Light enough for commands that need no torch."""

from collections.abc import Sequence

from rich.console import Console

from ..datamodules.audit.findings import Finding

MOST_FILES = 4

# Names come from users' files, so nothing printed is read as markup.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def show_finding(finding: Finding, most_sets: int) -> None:
    console.print(f"  {finding.sentence}", style="yellow")
    lines = [
        f"{each.title}: {', '.join(_first([file.image for file in each.files], MOST_FILES))}"
        for each in finding.sets
    ]
    for line in _first(lines, most_sets):
        console.print(f"    {line}")


def _first(items: Sequence[str], most: int) -> list[str]:
    return [*items[:most], f"and {len(items) - most:,} more"] if len(items) > most else list(items)
