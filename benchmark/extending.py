"""What a suite file takes over from the suite that it `extends`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError, unknown

if TYPE_CHECKING:
    from .suite import Suite

INHERITED = {"public_data", "least_sites", "a_distance"}


def inheriting(path: Path, given: dict[str, Any], base: "Suite") -> dict[str, Any]:
    """Fill in what the file leaves out. The layers stay apart, so that all of its own win."""
    if given.get("name") == base.name:
        raise InputError(f"{path}: name: {base.name} is the suite that it extends. Choose another.")
    values = base.model_dump(include=INHERITED) | given | {"extends": base}
    protocol, own = given.get("protocol", {}), given.get("methods", {})
    if isinstance(protocol, dict):
        values["protocol"] = {"kind": base.protocol.get("kind")} | protocol
    if isinstance(own, dict):
        methods: dict[str, Any] = {name: dict(entry) for name, entry in base.methods.items()}
        for name, entry in own.items():
            if entry is None and name not in methods:
                raise InputError(f"{path}: methods: {unknown('method', str(name), methods)}")
            methods[name] = (
                _changed(methods.get(name, {}), entry) if isinstance(entry, dict) else entry
            )
        values["methods"] = {name: entry for name, entry in methods.items() if entry is not None}
    return values


def _changed(entry: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Keep what defines a method and is not named again, unless it becomes another model."""
    if "model" in changes and changes["model"] != entry.get("model"):
        return changes
    if isinstance(settings := changes.get("settings"), dict):
        changes = changes | {"settings": entry.get("settings", {}) | settings}
    return entry | changes


def only_adds(suite: "Suite", base: "Suite") -> bool:
    """Tell whether the paper's experiment is untouched, so that its claims can still be judged."""

    def definitions(of: "Suite") -> list[object]:
        entries = map(of.methods.get, sorted(base.paper.methods))
        return [entry and (entry.model, entry.settings) for entry in entries]

    return (
        suite.protocol == {"kind": base.protocol.get("kind")}
        and not any(layer.protocol for layer in suite.all_layers[1:])
        and not any(layer.settings.keys() & base.targets for layer in suite.all_layers)
        and definitions(suite) == definitions(base)
    )
