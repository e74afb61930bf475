"""Several run folders as one: the shards of a run, or runs of other suites, splits and methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..reports.manifest import Board, Manifest, Row, listed
from .errors import InputError
from .layout import Layout
from .run_folder import RunFolder

APART = "Report them apart, or run those methods again into one folder."


class Part(NamedTuple):
    """A board as one folder has it."""

    folder: RunFolder
    board: Board


class Entry(NamedTuple):
    """A row as one folder has it."""

    folder: RunFolder
    row: Row


Homes = dict[str, RunFolder]
"""By trial ID, the first folder that holds its record intact."""


@contextmanager
def merge(paths: Sequence[Path], out: Path | None) -> Iterator[Manifest]:
    """Copy what the folders hold into `out`, and yield the whole while `out` is locked.

    The folders are only read. A run that is already in `out` is one more of them.
    """
    if not out or out.resolve() in (path.resolve() for path in paths):
        raise InputError("Merging leaves the folders as they are. Name another one with --out.")
    target = RunFolder(out)
    stored = {folder: folder.existing_manifest() for folder in map(RunFolder, paths)}
    if earlier := target.manifest():
        stored = {target: earlier} | stored
    homes = _homes(stored)
    manifest, layouts = _merged(stored, homes)
    with target.locked():
        if target.manifest() != earlier:
            raise InputError(f"{out}: changed during the merge. Repeat the command.")
        for name, folder in layouts.items():
            target.copy(f"layouts/{name}.json", folder)
        for trial_id in _trial_ids(manifest) & homes.keys():
            target.copy(f"trials/{trial_id}.json", homes[trial_id])
        yield manifest


def _homes(stored: dict[RunFolder, Manifest]) -> Homes:
    return {
        trial_id: home
        for trial_id in set().union(*map(_trial_ids, stored.values()))
        if (home := next((folder for folder in stored if folder.record(trial_id)), None))
    }


def _trial_ids(manifest: Manifest) -> set[str]:
    return {id_ for board in manifest.boards for row in board.rows.values() for id_ in row.trials}


def _merged(stored: dict[RunFolder, Manifest], homes: Homes) -> tuple[Manifest, Homes]:
    """Return the manifest of the whole, and where each of its layouts is."""
    (first, manifest), parts = next(iter(stored.items())), defaultdict(list)
    versions: dict[str, str] = {}
    for folder, own in stored.items():
        if own.budget != manifest.budget:
            raise InputError(
                f"{first.path} holds a {manifest.budget} run and {folder.path} a {own.budget} "
                "run. One folder holds one budget: report them apart."
            )
        for board in own.boards:
            parts[*board.keys.values()].append(Part(folder, board))
        for name, version in own.versions.items():
            versions[name] = listed([versions.get(name, ""), version])
    merged = [_board(alike, homes) for alike in parts.values()]
    boards, layouts = [board for _, board in merged], {b.layout: folder for folder, b in merged}
    return Manifest(budget=manifest.budget, versions=versions, boards=boards), layouts


def _board(parts: list[Part], homes: Homes) -> Part:
    started = [p for p in parts if any(_started(row, homes) for row in p.board.rows.values())]
    first, *others = started or parts[:1]
    for other in others:
        if differs := _difference(first.board, other.board):
            raise InputError(
                f"{first.board.name}: the {differs} in {first.folder.path} and "
                f"{other.folder.path} differ, so their methods cannot be paired. {APART}"
            )
    parts = [part for part in parts if not _difference(first.board, part.board)]
    entries = defaultdict(list)
    for folder, board in parts:
        for name, row in board.rows.items():
            entries[name].append(Entry(folder, row))
    rows = {name: _row(first.board, name, alike, homes) for name, alike in entries.items()}
    folder, board = _best_described(parts)
    return Part(folder, board.with_rows(rows))


def _difference(first: Board, second: Board) -> str | None:
    if (first.data_digest, first.level) != (second.data_digest, second.level):
        return "data"
    if (first.folds_digest, first.protocol) != (second.folds_digest, second.protocol):
        return "folds"
    return None


def _best_described(parts: list[Part]) -> Part:
    """Prefer a layout that is intact, then one that names its pixels, then the last."""

    def worth(part: Part) -> tuple[bool, bool]:
        layout = part.folder.read(f"layouts/{part.board.layout}.json", Layout)
        return layout is not None, bool(layout and layout.pixels)

    best = max(reversed(parts), key=worth)
    best.folder.layout(best.board.layout)
    return best


def _row(board: Board, name: str, entries: list[Entry], homes: Homes) -> Row:
    if not (started := [entry for entry in entries if _started(entry.row, homes)]):
        return min((entry.row for entry in reversed(entries)), key=lambda row: bool(row.left_out))
    chosen = max(started, key=lambda entry: len(entry.row.trials.keys() & homes.keys()))
    for other in started:
        if other.row.trials != chosen.row.trials and not _same_shortcut(chosen.row, other.row):
            raise InputError(
                f"{board.name}: {name} in {chosen.folder.path} is not the {name} in "
                f"{other.folder.path}: its {_cause(chosen.row, other.row)}. "
                "One name holds one result: leave one of the folders out."
            )
    # Shards may have run on different machines.
    used = {homes.get(trial_id) for trial_id in chosen.row.trials}
    hardware = listed(entry.row.hardware for entry in started if entry.folder in used)
    return chosen.row.model_copy(update={"hardware": hardware or chosen.row.hardware})


def _started(row: Row, homes: Homes) -> bool:
    return not homes.keys().isdisjoint(row.trials)


def _same_shortcut(first: Row, second: Row) -> bool:
    """Shortcuts come unasked with every run, so another device or release must not part them."""
    alike = (first.seed, first.settings) == (second.seed, second.settings)
    return first.shortcut and second.shortcut and alike


def _cause(first: Row, second: Row) -> str:
    for field in ("settings", "seed", "weights", "hardware", "libraries"):
        if getattr(first, field) != getattr(second, field):
            return f"{field} differ{'s' * (not field.endswith('s'))}"
    return "predictions differ" if first.elsewhere else "training code or threads differ"
