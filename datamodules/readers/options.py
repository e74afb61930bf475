"""What a user may say about their data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import DataError
from ..window import Window
from . import words


@dataclass(frozen=True, kw_only=True)
class Options:
    """Mostly the command line's options of the same names."""

    labels: Path | None = None
    positive: Sequence[str] = ()
    negative: Sequence[str] = ()
    window: Window = field(default_factory=Window)
    slices: int = 32
    """How many slices to take from a scan that has one label; 0 takes all."""
    blind: bool = False
    """Whether the scans are only to be scored, so that no label may drop or refuse one."""

    def __post_init__(self) -> None:
        for value in self.positive:
            named = words.word(value)
            denies = words.NEGATIVE.fullmatch(named) and re.search(words.COVID, named)
            if denies or named in map(words.word, self.negative):
                raise DataError(f'--positive "{value}": that is a negative label. Name the other.')

    def meanings(self, values: Sequence[str]) -> dict[str, int]:
        return words.meanings(values, self.positive, self.negative)
