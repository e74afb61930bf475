"""Which methods a request asks for, and whether each can run."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from ..datamodules.cache import file_digest
from ..lightning_modules.weights import NotDownloadedError, WeightsError
from ..reports.manifest import Row
from .errors import InputError, unknown
from .fingerprint import library_versions
from .hardware import Hardware
from .methods.base import Method
from .request import Budget, Request
from .settings import Override, check_overrides, make_method, overridden
from .suite import Data, Entry, Suite, Values


class Contender(NamedTuple):
    """A method with its row, ready for any board of its suite."""

    method: Method[Any]
    row: Row

    def with_row(self, **values: str | None) -> "Contender":
        return Contender(self.method, self.row.model_copy(update=values))


class Entrants:
    """A request's methods. Their settings are checked at once, before any data is read."""

    def __init__(
        self, request: Request, suites: Sequence[Suite], budget: Budget, hardware: Hardware
    ) -> None:
        self.request, self.budget, self.hardware = request, budget, hardware
        self.data: Data = "real" if request.data else "phantom"
        self.overrides = [Override.parse(text) for text in request.overrides]
        chosen = self._choose(suites)
        check_overrides(self.overrides, chosen)
        self.by_suite: dict[str, dict[str, Contender]] = {}
        for suite, name in chosen:
            self.by_suite.setdefault(suite.name, {})[name] = self._contender(suite, name)

    def ready(self, suite: Suite) -> dict[str, Contender]:
        """Fetch a suite's pretrained weights, and mark the methods that must be left out."""
        first_with: dict[tuple[type, str], str] = {}
        ready = {}
        for name, each in self.by_suite[suite.name].items():
            identity = type(each.method), each.method.settings.model_dump_json()
            if (twin := first_with.setdefault(identity, name)) != name:
                ready[name] = each.with_row(
                    left_out=f"with these settings it is the same as {twin}."
                )
            else:
                ready[name] = self._with_weights(each)
        return ready

    def _choose(self, suites: Sequence[Suite]) -> list[tuple[Suite, str]]:
        named, known = self.request.methods, {name for suite in suites for name in suite.methods}
        for name in set(named) - known - {"all"}:
            raise unknown("method", name, {*known, "all"})

        def asked_for(name: str, entry: Entry) -> bool:
            return (name in named or "all" in named) if named else self.data in entry.default_on

        return [
            (suite, name)
            for suite in suites
            if any(asked_for(*method) for method in suite.methods.items())
            for name, entry in suite.methods.items()
            if entry.shortcut or asked_for(name, entry)
        ]

    def _contender(self, suite: Suite, name: str) -> Contender:
        changed, layers = (
            overridden(suite, name, self.overrides),
            suite.layers(self.budget, self.data),
        )
        method = make_method(suite, name, layers, changed, self.hardware.runtime)
        settings = method.settings.model_dump(mode="json")
        _keep_the_name_true(suite, name, settings, changed.keys())
        row = Row(
            title=suite.methods[name].title,
            position=list(suite.methods).index(name),
            shortcut=suite.methods[name].shortcut,
            settings=settings,
            changed=[key for key in changed if key in settings],
            seed=self.request.seed,
            hardware=str(self.hardware),
            libraries=library_versions(),
        )
        return Contender(method, row)

    def _with_weights(self, contender: Contender) -> Contender:
        method = contender.method
        if self.data == "phantom" and method.pretraining:
            reason, remedy = (
                "the phantom uses no pretrained weights.",
                "Give real data with --data.",
            )
            return contender.with_row(left_out=reason, remedy=remedy)
        try:
            path = method.weights_file(download=not self.request.dry_run)
            weights = file_digest(path) if path else None
        except NotDownloadedError:
            weights = "to be downloaded"
        except WeightsError as error:
            return contender.with_row(left_out="no pretrained weights.", remedy=f"Cause: {error}")
        return contender.with_row(weights=weights, pretraining=method.pretraining)


def _keep_the_name_true(suite: Suite, name: str, settings: Values, changed: Set[str]) -> None:
    """Refuse a `--set` that gives a method all that defines another of its suite."""
    own = suite.methods[name]
    for other, entry in suite.methods.items():
        keys = (changed - own.settings.keys()) & entry.settings.keys()
        if keys and entry.model == own.model and entry.settings.items() <= settings.items():
            raise InputError(
                f"With that {' and '.join(sorted(keys))}, {name} would be {other} under another "
                f"name. Use --methods {other}, or --set METHOD.KEY=... for one method."
            )
