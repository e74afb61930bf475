"""Models that join a suite from outside, and what they take over from it."""

from collections.abc import Sequence

import timm

from ..lightning_modules.weights import GOOGLENET, is_published
from .errors import InputError, unknown
from .methods.registry import method_type
from .request import Budget
from .specs import backbone_of, own_model
from .suite import Data, Entry, Layer, Suite, Values, load_suites

NETWORKS = ("timm", "own-network", "own-lightning")
PEERS = ("chexnet", "seven-layer", "multisite")
"""An added network trains as long as the first of these that its suite has."""
MOST_ESTIMATOR_PIXELS = 64


def resolved(entry: Entry, spec: object) -> Entry:
    """Return the entry with the registered model that runs a spec, and the settings it fixes."""
    settings: Values
    if halves := backbone_of(spec):
        model, settings = halves[0], {"backbone": _backbone(halves[1])}
    else:
        own = own_model(spec)
        model, settings = own.kind, {"own": own}
    return entry.model_copy(update={"model": model, "settings": entry.settings | settings})


def joined(suite: Suite, added: dict[str, Entry]) -> Suite:
    """Return the suite with these methods after its own, if it is one of classifiers."""
    if suite.detects:
        return suite
    for name in added.keys() & {*suite.methods, "all", "protocol"}:
        raise InputError(
            f"The name {name} is taken in {suite.name}. Give your model another, as in "
            f"--model my-{name}=FILE.py:NAME."
        )
    return suite.model_copy(update={"methods": suite.methods | added})


def recipe(suite: Suite, name: str, budget: Budget, data: Data) -> Layer:
    """Return what an added model takes from its suite's budget. All other layers lie over it."""
    entry, values = suite.methods[name], Values()
    if entry.model in NETWORKS:
        values = _of_peer(suite, PEERS, ("pixels", "batch_size", "steps", "epochs"), budget, data)
        values["each_site"] = suite.models.intersection(PEERS) == {"multisite"}
    elif entry.model == "probe":
        values = _of_peer(suite, ["linear-probe"], ["pixels"], budget, data)
    elif entry.model == "own-estimator":
        pixels = _of_peer(suite, PEERS, ["pixels"], budget, data)["pixels"]
        values = {"pixels": min(pixels, MOST_ESTIMATOR_PIXELS)}
    if entry.model in ("timm", "probe"):
        pretrained = data == "real" and is_published(_backbone(entry.settings.get("backbone", "")))
        values["weights"] = "imagenet" if pretrained else "none"
    return Layer(settings={name: values})


def _of_peer(
    suite: Suite, models: Sequence[str], keys: Sequence[str], budget: Budget, data: Data
) -> Values:
    peer = next((model for model in models if model in suite.models), None)
    if not peer:
        return _of_peer(load_suites("head-to-head")[0], models, keys, budget, data)
    fields = method_type(peer).settings_type.model_fields
    values = {key: fields[key].default for key in keys}
    for layer in suite.layers(budget, data):
        values |= {key: value for key, value in layer.settings.get(peer, {}).items() if key in keys}
    return values


def _backbone(name: str) -> str:
    architecture, _, tag = name.partition(".")
    if name == GOOGLENET:
        return name
    if architecture not in (known := timm.list_models()):
        raise unknown("timm backbone", architecture, known)
    if tag and name not in (tagged := timm.list_pretrained(f"{architecture}.*")):
        raise unknown("timm backbone", name, [architecture, *tagged])
    return name
