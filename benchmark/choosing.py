"""Which methods of which suites a request asks for."""

from collections.abc import Sequence

from .added import joined, resolved
from .errors import InputError, unknown
from .methods.registry import MODELS
from .request import Request
from .specs import by_name, installed, is_spec
from .suite import Data, Entry, Suite


def choose(request: Request, suites: Sequence[Suite], data: Data) -> list[tuple[Suite, str]]:
    """Return each method's name with its suite, to which the request's models are added."""
    named, specs = request.methods, by_name(request.models)
    known = {name for suite in suites for name in suite.methods} | specs.keys()
    for name in set(named) - known - {"all"}:
        raise unknown("method", name, {*known, "all"})

    def asked_for(name: str, entry: Entry) -> bool:
        return (name in named or "all" in named) if named else data in entry.default_on

    added = {name: resolved(Entry(model="", default_on=()), spec) for name, spec in specs.items()}
    chosen = []
    for suite in (joined(suite, added) for suite in suites):
        asked = {name: entry for name, entry in suite.methods.items() if asked_for(name, entry)}
        own = {name: resolved(e, e.model) for name, e in asked.items() if _is_spec(suite, name)}
        chosen += [
            (suite.model_copy(update={"methods": suite.methods | own}), name)
            for name, entry in suite.methods.items()
            if asked and (entry.shortcut or name in asked or name in added)
        ]
    if added.keys() - {name for _, name in chosen}:
        raise InputError(
            "--model adds a classifier, and only detectors are being run. "
            "Name another --suite or other --methods."
        )
    return chosen


def _is_spec(suite: Suite, name: str) -> bool:
    """Tell whether a suite's method names its model as `--model` would."""
    model = suite.methods[name].model
    if model in MODELS:
        return False
    if not is_spec(model):
        known = [each for each in (*MODELS, *installed()) if not each.startswith("own-")]
        raise InputError(f"{suite.name}, {name}: {unknown('model', model, known)}")
    return True
