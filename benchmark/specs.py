"""What `--model` takes: `[NAME=]timm:BACKBONE`, `probe:BACKBONE`, `FILE.py:NAME`, or a plug-in."""

import re
from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError, unknown

if TYPE_CHECKING:
    from .own.examined import Own

GROUP = "covbench.models"
"""The entry points by which installed packages offer models."""
BACKBONES = ("timm", "probe")
FORMS = "Write timm:BACKBONE, probe:BACKBONE or FILE.py:NAME, or an installed model's name."


def installed() -> dict[str, metadata.EntryPoint]:
    return {point.name: point for point in metadata.entry_points(group=GROUP)}


def file_of(spec: str) -> tuple[Path, str] | None:
    """Return the two halves of `FILE.py:NAME`."""
    file, _, name = spec.rpartition(":")
    return (Path(file).expanduser(), name.strip()) if file.lower().endswith(".py") else None


def backbone_of(spec: object) -> tuple[str, str] | None:
    """Return the two halves of `timm:BACKBONE` or `probe:BACKBONE`."""
    kind, _, backbone = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    return (kind, backbone.strip()) if kind in BACKBONES and backbone else None


def is_spec(text: str) -> bool:
    """Tell what `--model` would take from the name of a suite's method or a registered model."""
    return ":" in text or text.lower().endswith(".py") or text in installed()


def by_name(models: Iterable[object]) -> dict[str, object]:
    """Name each spec, object, or pair of a name and either."""
    named: dict[str, object] = {}
    for model in models:
        name, spec = _named(model)
        if not re.fullmatch(r"\w[\w.:+-]{0,79}", name):
            raise InputError(f'"{name}" cannot name a method. Use letters, digits and dashes.')
        if (first := named.setdefault(name, spec)) is not spec and first != spec:
            raise InputError(
                f"Two models are both called {name}. Give each a name of its own, as in "
                "--model first=a/model.py:Net --model second=b/model.py:Net."
            )
    return named


def own_model(spec: object) -> "Own":
    """Read and examine the user's code that a spec names, or take their object."""
    from .own.examined import examine
    from .own.from_file import FileSource
    from .own.from_object import ObjectSource

    if not isinstance(spec, str):
        return examine(ObjectSource(spec))
    return examine(FileSource(*(file_of(spec) or _plug_in(spec))))


def _named(model: object) -> tuple[str, object]:
    if isinstance(model, tuple):
        return str(model[0]), str(model[1]) if isinstance(model[1], Path) else model[1]
    if not isinstance(model, str | Path):
        from .own.from_object import name_of

        return name_of(model), model
    spec = str(model).strip()
    file = file_of(spec)
    if "=" in spec and not (file and file[0].is_file()):
        name, _, spec = spec.partition("=")
        return name.strip(), spec.strip()
    if not file and not backbone_of(spec):
        _plug_in(spec)
    return file[1] if file else spec.replace(" ", ""), spec


def _plug_in(name: str) -> tuple[Path, str]:
    if name.lower().endswith(".py"):
        raise InputError(f"{name}: which of its models? Write {name}:NAME.")
    if not (point := (points := installed()).get(name)):
        hint = (
            unknown("installed model", name, points) if points else f'There is no model "{name}".'
        )
        raise InputError(f"{hint} {FORMS}")
    remedy = "Install its package again."
    try:
        found = find_spec(point.module)
    except ImportError as error:
        raise InputError(f"{name}: {point.module} cannot be imported: {error}. {remedy}") from error
    if not (found and found.origin and point.attr):
        raise InputError(f"{name}: its entry point {point.value} names no model. {remedy}")
    return Path(found.origin), point.attr
