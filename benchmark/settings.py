"""From a suite's layers and the user's `--set` to typed methods and protocols."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError

from ..datamodules.head_to_head import HeadToHead
from ..datamodules.protocols import CrossValidation, DomainTransfer, FixedSplit, Protocol
from .errors import InputError, invalid, unknown
from .methods.base import Method, Runtime
from .methods.registry import MODELS, method_type
from .suite import EVERY, Layer, Suite, Values

PROTOCOLS: dict[str, type[Protocol]] = {
    "cross-validation": CrossValidation,
    "fixed-split": FixedSplit,
    "transfer": DomainTransfer,
    "head-to-head": HeadToHead,
}
PROTOCOL = "protocol"
"""Stands where a method's name would, to set a value of the protocol."""


class Override(NamedTuple):
    """One `--set [method.]key=value`."""

    target: str
    key: str
    value: Any

    @classmethod
    def parse(cls, text: str) -> "Override":
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f'--set "{text}" has no value. Write it as [method.]key=value.')
        target, _, key = name.strip().rpartition(".")
        try:
            return cls(target, key, yaml.safe_load(value))
        except yaml.YAMLError as error:
            raise InputError(f'--set "{text}": the value cannot be read: {error}') from error


def check_overrides(overrides: Sequence[Override], chosen: Sequence[tuple[Suite, str]]) -> None:
    """Refuse a `--set` that would reach none of the chosen methods."""
    names = {name for _, name in chosen}
    for target, key, _ in overrides:
        if target == PROTOCOL:
            values = {field for suite, _ in chosen for field in _protocol_type(suite).model_fields}
            if key not in values - {"kind"}:
                raise unknown("protocol setting", key, values - {"kind"})
            continue
        if target and target not in names:
            raise unknown("chosen method", target, names)
        models = {suite.methods[name].model for suite, name in chosen if target in ("", name)}
        known = {
            field for model in models for field in method_type(model).settings_type.model_fields
        } - {"own"}
        if not known:
            raise InputError(f"{target or 'Each chosen method'} has no settings. Drop --set {key}.")
        if key not in known:
            raise unknown("setting", key, known)


def check_shared_settings(suite: Suite, layers: Sequence[Layer]) -> None:
    """Refuse a setting for `all` that no model has."""
    for key in {key for layer in layers for key in layer.settings.get(EVERY, {})}:
        known = {
            field for model in MODELS for field in method_type(model).settings_type.model_fields
        }
        if key not in known - {"own"}:
            raise InputError(f"{suite.name}, {EVERY}: {unknown('setting', key, known - {'own'})}")


def overridden(suite: Suite, name: str, overrides: Sequence[Override]) -> Values:
    """Return what the user set for this method. A value addressed to it by name wins."""
    entry = suite.methods[name]
    fields = method_type(entry.model).settings_type.model_fields
    values = {
        key: value
        for target, key, value in sorted(overrides, key=lambda override: override.target)
        if target in ("", name) and key in fields
    }
    for key, value in entry.settings.items():
        if values.get(key, value) != value:
            raise InputError(
                f"{name} is defined by {key}={value}, and with another value its name would "
                f"mislead. Leave it out of --methods, or use --set METHOD.{key}=... for another."
            )
    return values


def make_method(
    suite: Suite, name: str, layers: Sequence[Layer], overrides: Values, runtime: Runtime
) -> Method[Any]:
    entry = suite.methods[name]
    kind, values = method_type(entry.model), Values()
    fields = kind.settings_type.model_fields
    for layer in layers:
        values |= {key: v for key, v in layer.settings.get(EVERY, {}).items() if key in fields}
        values |= layer.settings.get(entry.model, {}) | layer.settings.get(name, {})
    values |= entry.settings | overrides
    for key in values.keys() - fields.keys():
        cause = unknown(f"{entry.model} setting", key, fields.keys() - {"own"})
        raise InputError(f"{suite.name}, {name}: {cause}")
    try:
        return kind(kind.settings_type.model_validate(values), runtime)
    except ValidationError as error:
        raise invalid(f"{suite.name}, {name}", error) from error


def protocol_overrides(suite: Suite, overrides: Sequence[Override]) -> Values:
    """Return what the user set for this suite's kind of protocol."""
    fields = _protocol_type(suite).model_fields
    return {key: value for target, key, value in overrides if target == PROTOCOL and key in fields}


def make_protocol(suite: Suite, layers: Sequence[Layer], overrides: Values) -> Protocol:
    kind, values = _protocol_type(suite), Values()
    for layer in layers:
        # An extension with another kind of protocol has no use for the values of the first.
        if layer.protocol.get("kind") not in (None, values.get("kind")):
            values = {}
        values |= layer.protocol
    try:
        return kind.model_validate(values | overrides)
    except ValidationError as error:
        raise invalid(f"{suite.name}, protocol", error, kind) from error


def _protocol_type(suite: Suite) -> type[Protocol]:
    kind = str(suite.protocol.get("kind", ""))
    if kind not in PROTOCOLS:
        raise InputError(f"{suite.name}: {unknown('protocol kind', kind, PROTOCOLS)}")
    return PROTOCOLS[kind]
