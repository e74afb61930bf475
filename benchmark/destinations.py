"""Writing where a user says, without ever replacing what is there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import InputError


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in filter(os.path.lexists, paths):
        raise InputError(f"{path}: exists already, and is never overwritten. Write elsewhere.")


def refuse_inside(out: Path, folder: Path) -> None:
    """Keep output away from the scans, where the next reading would take it for more of them."""
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out}: lies inside {folder}, which is never changed. Put it elsewhere.")


def refuse_unless_empty(out: Path) -> None:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: is not an empty folder. Name a new one.")


@contextmanager
def adding_to(out: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `out` if all goes well."""
    if out.is_file():
        raise InputError(f"{out}: is a file. Name a folder.")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
        yield Path(scratch)
        moves = {made: out / made.name for made in Path(scratch).iterdir()}
        refuse_existing(moves.values())
        for made, place in moves.items():
            made.rename(place)
