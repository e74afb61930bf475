"""Suite files: data, protocol, methods and budgets."""

from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from ..reports.papers import Paper
from .errors import InputError, invalid, unknown
from .request import Budget

FOLDER = Path(__file__).parent / "suites"
BUILT_IN = ("seven-layer", "chexnet", "multisite", "nia", "head-to-head")

Values = dict[str, Any]
Data = Literal["real", "phantom"]


class Entry(BaseModel, frozen=True, extra="forbid"):
    """A method of a suite."""

    title: str
    model: str
    settings: Values = {}
    """What makes it this method. `--set` cannot change these, so its name stays true."""
    default_on: tuple[Data, ...] = ("real", "phantom")
    """The data on which it runs without being named in `--methods`."""
    shortcut: bool = False
    """Whether it is a baseline that cannot see disease. These run whenever their suite does."""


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
    """By model, or by the name of one method."""


class Suite(Layer, frozen=True):
    """Its own values apply at every budget; then the budget's; on the phantom, then `phantom`'s."""

    name: str
    title: str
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
    def targets(self) -> set[str]:
        """What a layer's settings can be addressed to."""
        return {*self.methods, *(entry.model for entry in self.methods.values())}

    def layers(self, budget: Budget, data: Data) -> list[Layer]:
        tiers = [self.budgets, self.phantom] if data == "phantom" else [self.budgets]
        return [self, *(tier[budget] for tier in tiers if budget in tier)]


def load_suites(name: str) -> list[Suite]:
    """Return what `--suite` names: a built-in suite, all of them, or a YAML file."""
    if name == "all" or name in BUILT_IN:
        return [_read(FOLDER / f"{each}.yaml") for each in BUILT_IN if name in ("all", each)]
    if Path(name).suffix.lower() in (".yaml", ".yml"):
        return [_read(Path(name))]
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


def _read(path: Path) -> Suite:
    try:
        suite = Suite.model_validate(yaml.load(path.read_bytes(), _EachKeyOnce))
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: cannot be read as a suite: {error}") from error
    except ValidationError as error:
        raise invalid(path, error) from error
    for name in suite.methods.keys() & SHORTCUTS.keys():
        raise InputError(f"{path}: {name} is added to suites by itself. Remove or rename yours.")
    for name in suite.paper.methods - suite.methods.keys():
        raise InputError(f"{path}: paper: {unknown('method', name, suite.methods)}")
    for name in {key for layer in suite.all_layers for key in layer.settings} - suite.targets:
        raise InputError(f"{path}: settings: {unknown('method or model', name, suite.targets)}")
    if suite.protocol.get("kind") == "transfer":
        return suite
    return suite.model_copy(update={"methods": suite.methods | SHORTCUTS})
