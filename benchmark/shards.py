"""One part of a run's trials, for each job of a cluster's array."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from .errors import InputError

Item = TypeVar("Item")


class Shard(NamedTuple):
    """Part `number` of `parts`. Part 0 is the last, so an array may count from 0 or from 1."""

    number: int = 1
    parts: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        if text is None:
            return cls()
        if found := re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text):
            number, parts = map(int, found.groups())
            if parts >= max(number, 1):
                return cls(number or parts, parts)
        raise InputError(f'--shard is "{text}". Write it as I/N, with I from 1 to N, as in 2/8.')

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        """Deal the items round. Sorted by cost, that gives the parts much the same work."""
        return items[self.number - 1 :: self.parts]

    @property
    def suffix(self) -> str:
        """Keeps the default folders of the parts apart."""
        return f"-shard-{self.number}-of-{self.parts}" if self.parts > 1 else ""
