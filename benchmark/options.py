"""The commands' options as the Python API takes them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter, ValidationError

from .errors import invalid, unknown
from .request import Budget, Precision, Request, Split

Location = str | PathLike[str]
Locations = Location | Sequence[Location]


class ReadingOptions(TypedDict, total=False):
    """How to read scans and their labels."""

    labels: Location | None
    positive: str | Sequence[str]
    negative: str | Sequence[str]
    window: tuple[float, float] | None
    slices: int | None


class TrainingOptions(ReadingOptions, total=False):
    """What `run` and `train` share."""

    budget: Budget | None
    overrides: Mapping[str, object] | Sequence[str]
    """As `{"steps": 100}`, or as `--set` takes them."""
    seed: int
    device: str
    precision: Precision


class RunOptions(TrainingOptions, total=False):
    """The further options of `covbench run`."""

    test_data: Location | None
    test_labels: Location | None
    split: Split
    methods: str | Sequence[str]
    workers: int | None
    threads: int
    keep_weights: bool
    checkpoint_seconds: float
    ray: str | None
    shard: str | None
    wandb: bool


def as_path(given: Location) -> Path:
    """Read `~` as the shell does for a command."""
    return Path(given).expanduser()


def as_paths(given: Locations) -> list[Path]:
    return [*map(as_path, _listed(given))]


def refuse_unknown(options: Mapping[str, object], kind: type) -> None:
    """Refuse a keyword that this kind of options lacks, as it would change nothing."""
    for key in options.keys() - kind.__annotations__.keys():
        raise unknown("option", key, kind.__annotations__)


def make_request(**values: Any) -> Request:
    """Check the values, and take one for a list of one."""
    if isinstance(overrides := values.get("overrides"), Mapping):
        values["overrides"] = [f"{k}={json.dumps(v, default=str)}" for k, v in overrides.items()]
    if isinstance(models := values.get("models"), Mapping):
        values["models"] = list(models.items())
    for key in values.keys() & {"data", "methods", "models", "overrides", "positive", "negative"}:
        values[key] = _listed(values[key])
    try:
        request = TypeAdapter(Request).validate_python(values)
    except ValidationError as error:
        raise invalid("options", error) from error
    paths: dict[str, Any] = {k: as_path(v) for k, v in vars(request).items() if isinstance(v, Path)}
    return replace(request, data=as_paths(request.data), **paths)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | Iterator) else [given]
