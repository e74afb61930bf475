"""What `run.json` holds: the boards of a run and their rows."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from .papers import Paper

FORMAT = 1
"""The version of the run folder's format."""
ELSEWHERE = "elsewhere"
"""The hardware of a row whose predictions covbench only scored."""

FileName = Annotated[str, Field(pattern=r"^[\w-]*$")]


def listed(lists: Iterable[str]) -> str:
    """Join the hardware or the versions of several runs, naming each once."""
    return " / ".join(dict.fromkeys(item for each in lists for item in each.split(" / ") if item))


class Cost(BaseModel, frozen=True):
    """What one trial of a method takes."""

    steps: int
    parameters: int
    training_seconds: float
    seconds_a_slice: float


class Row(BaseModel, frozen=True):
    """A method on a board."""

    title: str
    position: int = 0
    """Its place in the suite. The first is the one that the others are tested against."""
    shortcut: bool = False
    """Whether it is a baseline not meant to see disease, which every model has to beat."""
    settings: dict[str, Any] = {}
    changed: list[str] = []
    """The settings that the user set. One that names a file is not among `settings`."""
    seed: int = 0
    options: dict[str, list[str]] = {}
    """Those of its command that nothing else here tells, with placeholders for paths."""
    pretraining: str | None = None
    weights: str | None = None
    """The digest of the pretrained weights."""
    hardware: str = ""
    libraries: dict[str, str] = {}
    """The versions that it was trained with."""
    left_out: str | None = None
    """Why it could not run."""
    remedy: str = ""
    """What to do about that. May name the user's files, so it is for the terminal only."""
    trials: dict[FileName, list[tuple[int, int]]] = {}
    """The (repeat, fold) pairs that each trial tests, by its ID."""
    finished: int = 0
    cost: Cost | None = None

    @property
    def complete(self) -> bool:
        return not self.left_out and self.finished == len(self.trials)

    @property
    def unfinished(self) -> bool:
        return not (self.complete or self.left_out)

    @property
    def elsewhere(self) -> bool:
        return self.hardware == ELSEWHERE

    @property
    def absence(self) -> str | None:
        """Why this row has no scores."""
        if self.left_out:
            return f"left out: {self.left_out}"
        if not self.complete:
            return f"incomplete: {self.finished} of {len(self.trials)} trials are finished."
        return None

    def after(self, earlier: Self | None) -> Self:
        """Keep the hardware of trials that are finished: a run may be repeated elsewhere."""
        if not (earlier and earlier.finished and earlier.trials == self.trials):
            return self
        used = [earlier.hardware] if earlier.complete else [earlier.hardware, self.hardware]
        return self.model_copy(update={"hardware": listed(used)})


class Notice(BaseModel, frozen=True):
    """A finding of the audit without its files, which `audit.csv` lists under the same `kind`."""

    kind: str
    count: int
    """Of slices."""
    sentence: str


class Board(BaseModel, frozen=True):
    """Methods on the same folds of the same data."""

    suite: str
    dataset: str
    split: Literal["patient", "paper"]
    title: str = ""
    source: str = ""
    paper: Paper = Paper()
    changed: dict[str, Any] = {}
    """The values of the protocol that the user set."""
    protocol: Literal["cross-validation", "fixed-split", "transfer"]
    origin: Literal["public", "phantom", "user"] = "user"
    grouping: Literal["patient", "inferred", "slice"] = "patient"
    level: Literal["slice", "patient"] = "slice"
    credits: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    findings: tuple[Notice, ...] = ()
    data_digest: str = ""
    folds_digest: str = ""
    layout: FileName = ""
    """Names the file in `layouts/` that lists its slices and folds."""
    rows: dict[str, Row] = {}

    @property
    def keys(self) -> dict[str, str]:
        """The values that mark this board's rows in every table."""
        return {"suite": self.suite, "dataset": self.dataset, "split": self.split}

    @property
    def name(self) -> str:
        return f"{self.suite} on {self.dataset}, {self.split_words}"

    @property
    def incomplete(self) -> bool:
        return any(row.unfinished for row in self.rows.values())

    @property
    def data(self) -> str:
        """The data's name, without the direction or the site that is held out."""
        return self.dataset.partition(": ")[0]

    @property
    def split_by(self) -> str:
        """What the folds keep whole: `patient`, `inferred` patients, or only each `slice`."""
        return self.grouping if self.split == "patient" else "as in the paper"

    @property
    def split_words(self) -> str:
        if self.split == "paper":
            return "split as in the paper"
        return {
            "patient": "split by patient",
            "inferred": "split by inferred patient",
            "slice": "split by slice, as patients are unknown",
        }[self.grouping]

    def after(self, earlier: Self | None) -> Self:
        """Keep an earlier run's other methods, if it had the same data and folds."""
        if not earlier or (earlier.data_digest, earlier.folds_digest) != (
            self.data_digest,
            self.folds_digest,
        ):
            return self
        # Weights that are out of reach today take nothing from trials that already used them.
        rows = {
            name: row.after(earlier.rows.get(name))
            for name, row in self.rows.items()
            if not (row.left_out and name in earlier.rows)
        }
        return self.with_rows(earlier.rows | rows)

    def with_rows(self, rows: dict[str, Row]) -> Self:
        """Return the board with these rows, in the suite's order."""
        in_order = sorted(rows.items(), key=lambda named: named[1].position)
        return self.model_copy(update={"rows": dict(in_order)})


class Manifest(BaseModel, frozen=True):
    """All that has been run into one folder."""

    format: int = FORMAT
    budget: str
    versions: dict[str, str] = {}
    boards: list[Board] = []

    def updated(self, boards: Sequence[Board]) -> Self:
        """Add these boards. A method that is already there is replaced."""
        merged = {tuple(board.keys.values()): board for board in self.boards}
        for board in boards:
            key = tuple(board.keys.values())
            merged[key] = board.after(merged.get(key))
        return self.model_copy(update={"boards": list(merged.values())})
