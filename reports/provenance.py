"""How a row came about, in words that hold none of the user's paths."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from .manifest import Board, Manifest, Row
from .text import DASH

UNKNOWN = "unknown"
PATH = "PATH"


class Recipe(NamedTuple):
    """What a reader needs to compare a row fairly. A dash means that it does not apply."""

    pretraining: str
    pixels: str
    steps: str

    @classmethod
    def of(cls, row: Row) -> "Recipe":
        if row.elsewhere:
            return cls(row.pretraining or UNKNOWN, UNKNOWN, UNKNOWN)
        return cls(
            row.pretraining or (DASH if row.shortcut else "none"),
            str(row.settings.get("pixels", DASH)),
            f"{row.cost.steps:,}" if row.cost and row.cost.steps else DASH,
        )


def without_paths(value: Any) -> Any:
    """Return settings in which whatever could be a path is a placeholder."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    return PATH if isinstance(value, str) and {"/", "\\"} & set(value) else value


def changes(row: Row) -> list[str]:
    """Return the settings that the user set, as `--set` takes them."""
    return _assignments({key: row.settings.get(key, PATH) for key in row.changed})


def commands(manifest: Manifest) -> dict[str, list[str]]:
    """Return commands that together give the run, by the name of their data."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for board in manifest.boards:
        found[board.data] |= dict.fromkeys(map(shlex.join, _commands(board, manifest.budget)))
    return {data: list(own) for data, own in found.items() if own}


def environments(manifest: Manifest) -> dict[tuple[str, str], list[str]]:
    """Return the rows that were trained, by their hardware and the libraries that are theirs."""
    found: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for board in manifest.boards:
        for name, row in board.rows.items():
            if row.finished and not row.elsewhere:
                own = sorted(row.libraries.items() - manifest.versions.items())
                libraries = ", ".join(map(" ".join, own))
                found[row.hardware, libraries][f"{board.suite}: {name}"] = None
    return {environment: list(rows) for environment, rows in found.items()}


def _commands(board: Board, budget: str) -> Iterator[list[str]]:
    trained = {name: row for name, row in board.rows.items() if not (row.left_out or row.elsewhere)}
    # Shortcuts come along by themselves.
    asked_for = {name: row for name, row in trained.items() if not row.shortcut} or trained
    alike = defaultdict(list)
    for name, row in asked_for.items():
        alike[*_options(board, row, budget)].append(name)
    for options, names in alike.items():
        # Beside `--model` too, which alone would train the default methods again.
        command = ["covbench", "run", *options, "--methods", ",".join(names)]
        changed = [f"protocol.{each}" for each in _assignments(board.changed)]
        changed += [f"{name}.{each}" for name in names for each in changes(board.rows[name])]
        yield [*command, *(word for each in changed for word in ("--set", each))]
    for name, row in board.rows.items():
        if row.elsewhere:
            yield ["covbench", "score", "RUN", "PREDICTIONS.csv", "--name", name]


def _options(board: Board, row: Row, budget: str) -> list[str]:
    told: dict[str, list[str]] = {
        "--suite": [board.suite],
        "--data": [] if board.origin == "phantom" else ["DATA"],
        "--budget": [budget],
        "--split": [board.split],
        "--seed": [str(row.seed)] if row.seed else [],
    }
    return [
        word
        for option, values in (told | row.options).items()
        for value in values
        # The one option that takes two words.
        for word in (option, *(value.split() if option == "--window" else [value]))
    ]


def _assignments(values: dict[str, Any]) -> list[str]:
    return [
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in without_paths(values).items()
    ]
