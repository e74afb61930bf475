"""What reading met with, besides slices."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..errors import DataError


@dataclass
class Findings:
    """Gathered along the way, so that the user hears of everything at once."""

    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The files or rows that each remark is about. A remark itself holds no path or ID."""
    problems: dict[str, None] = field(default_factory=dict)
    """Messages, each once."""
    hopeless: bool = False
    """Whether a problem makes further decoding a waste of the user's time."""
    beyond: bool = False
    """Whether a sheet names files outside the data folder, whose changes a listing would miss."""

    def remark(self, remark: str, names: Iterable[str]) -> None:
        for name in names:
            self.remarks[remark].append(name)

    def leave_out(self, what: str, names: Iterable[str]) -> None:
        self.remark(f"Left out: {what}", names)

    def unreadable(self, where: object, cause: str) -> None:
        """Record a problem after which reading goes on, to find the other unreadable files."""
        self.problems[f"{where}: {cause}"] = None

    def refuse(self, where: object, cause: str) -> None:
        """Record a problem that stops reading before the pixels."""
        self.unreadable(where, cause)
        self.hopeless = True

    def stop_if_hopeless(self) -> None:
        if self.hopeless:
            self.stop_if_problems()

    def stop_if_problems(self) -> None:
        if self.problems:
            raise DataError("\n".join(self.problems))

    def notes(self) -> tuple[str, ...]:
        return tuple(f"{remark} ({len(names):,})." for remark, names in self.remarks.items())
