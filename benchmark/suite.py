"""Suite files: data, protocol, methods and budgets."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from ..reports.papers import Paper
from .errors import InputError, invalid, unknown
from .extending import inheriting, only_adds
from .request import Budget
from .specs import file_of

FOLDER = Path(__file__).parent / "suites"
BUILT_IN = ("seven-layer", "chexnet", "multisite", "nia", "head-to-head")
SUFFIXES = (".yaml", ".yml")
EVERY = "all"
"""Stands where a method's name would, for every method that has a setting."""

Values = dict[str, Any]
Data = Literal["real", "phantom"]


class Entry(BaseModel, frozen=True, extra="forbid"):
    """A method of a suite."""

    title: str = ""
    model: str
    """A registered model, or anything that `--model` takes."""
    settings: Values = {}
    """What makes it this method. `--set` cannot change these, so its name stays true."""
    default_on: tuple[Data, ...] = ("real", "phantom")
    """The data on which it runs without being named in `--methods`."""
    shortcut: bool = False
    """Whether it is a baseline not meant to see disease. These run whenever their suite does."""


SHORTCUTS = {
    name: Entry(title=title, model=name, default_on=(), shortcut=True)
    for name, title in {
        "shortcut-majority": "Majority class",
        "shortcut-file": "Picture size and file format",
        "shortcut-histogram": "Grey histogram",
        "shortcut-border": "Border of the picture",
        "shortcut-thumbnail": "Nearest thumbnail",
    }.items()
}


class Layer(BaseModel, frozen=True, extra="forbid"):
    """Values laid over the defaults."""

    protocol: Values = {}
    settings: dict[str, Values] = {}
    """For `all`, by model, or by the name of one method; the later of these wins."""


class Suite(Layer, frozen=True):
    """Its own values apply at every budget; then the budget's; on the phantom, then `phantom`'s.

    Those of the suite that it extends come before all three.
    """

    name: str = Field(min_length=1)
    extends: "Suite | None" = None
    title: str = ""
    source: str = ""
    public_data: tuple[str, ...] = ()
    least_sites: PositiveInt = 1
    a_distance: bool = False
    methods: dict[str, Entry] = Field(min_length=1)
    paper: Paper = Paper()
    budgets: dict[Budget, Layer] = {}
    phantom: dict[Budget, Layer] = {}

    @property
    def all_layers(self) -> list[Layer]:
        return [self, *self.budgets.values(), *self.phantom.values()]

    @property
    def detects(self) -> bool:
        return self.protocol.get("kind") == "transfer"

    @property
    def models(self) -> set[str]:
        return {entry.model for entry in self.methods.values()}

    @property
    def targets(self) -> set[str]:
        """What a layer's settings can be addressed to."""
        return {EVERY, *self.methods, *(model for model in self.models if ":" not in model)}

    def layers(self, budget: Budget, data: Data) -> list[Layer]:
        tiers = [self.budgets, self.phantom] if data == "phantom" else [self.budgets]
        inherited = self.extends.layers(budget, data) if self.extends else []
        return [*inherited, self, *(tier[budget] for tier in tiers if budget in tier)]


def load_suites(name: str) -> list[Suite]:
    """Return what `--suite` names: a built-in suite, all of them, or a YAML file."""
    if name == "all" or name in BUILT_IN:
        return [_load(FOLDER / f"{each}.yaml") for each in BUILT_IN if name in ("all", each)]
    if Path(name).suffix.lower() in SUFFIXES:
        return [_load(Path(name).expanduser())]
    raise unknown("suite", name, (*BUILT_IN, "all"))


class _EachKeyOnce(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a method without a word."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
        return node


def _load(path: Path) -> Suite:
    suite = _read(path)
    return (
        suite if suite.detects else suite.model_copy(update={"methods": suite.methods | SHORTCUTS})
    )


def _read(path: Path, extended_by: tuple[Path, ...] = ()) -> Suite:
    try:
        given = yaml.load(path.read_bytes(), _EachKeyOnce)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: cannot be read as a suite: {error}") from error
    if not isinstance(given, dict):
        raise InputError(f"{path}: holds no suite. It needs `name`, and `extends` or `methods`.")
    # A heading with nothing below it says nothing.
    given = {key: value for key, value in given.items() if value is not None}
    base = _base(path, given.pop("extends"), extended_by) if "extends" in given else None
    try:
        suite = Suite.model_validate(inheriting(path, given, base) if base else given)
    except ValidationError as error:
        raise invalid(path, error, Suite) from error
    if base and "paper" not in given and only_adds(suite, base):
        suite = suite.model_copy(update={"paper": base.paper})
    _check_names(path, suite)
    methods = {name: _anchored(entry, path) for name, entry in suite.methods.items()}
    return suite.model_copy(update={"title": suite.title or suite.name, "methods": methods})


def _base(path: Path, name: object, extended_by: tuple[Path, ...]) -> Suite:
    if name in BUILT_IN:
        return _read(FOLDER / f"{name}.yaml")
    if Path(str(name)).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: extends: {unknown('suite', str(name), BUILT_IN)}")
    base, chain = path.parent / Path(str(name)).expanduser(), (*extended_by, path.resolve())
    if base.resolve() in chain:
        raise InputError(f"{path}: extends {name}, which leads back here. Extend another suite.")
    return _read(base, chain)


def _check_names(path: Path, suite: Suite) -> None:
    for name in suite.methods.keys() & {*SHORTCUTS, EVERY, "protocol"}:
        cause = "is added to suites by itself" if name in SHORTCUTS else "has a meaning of its own"
        raise InputError(f"{path}: {name} {cause}. Remove or rename yours.")
    for name in suite.paper.methods - suite.methods.keys():
        raise InputError(f"{path}: paper: {unknown('method', name, suite.methods)}")
    for name in {key for layer in suite.all_layers for key in layer.settings} - suite.targets:
        raise InputError(f"{path}: settings: {unknown('method or model', name, suite.targets)}")
    for name, entry in suite.methods.items():
        for key, value in entry.settings.items():
            if any(
                each.settings.get(name, {}).get(key, value) != value for each in suite.all_layers
            ):
                raise InputError(
                    f"{path}: settings: {name} is defined by {key}={value}, which cannot be set "
                    "here. Add a method with the other value under `methods`."
                )


def _anchored(entry: Entry, path: Path) -> Entry:
    """Let the path of a model's file start at the suite's."""
    if not (named := file_of(entry.model)):
        return entry
    return entry.model_copy(update={"model": f"{path.absolute().parent / named[0]}:{named[1]}"})
