"""The methods that a request asks for, with their settings, and whether each can run."""

from collections.abc import Sequence, Set
from importlib import metadata
from typing import Any, NamedTuple

from ..datamodules.cache import file_digest
from ..lightning_modules.weights import NotDownloadedError, WeightsError
from ..reports.manifest import Row
from ..reports.metrics import THRESHOLD
from .added import recipe
from .card import Planned, Preprocessing, Provenance
from .choosing import choose
from .data_options import reading_options
from .errors import InputError
from .fingerprint import library_versions
from .hardware import Hardware
from .methods.base import Method
from .request import Budget, Request
from .settings import Override, check_overrides, check_shared_settings, make_method, overridden
from .specs import BACKBONES
from .suite import Data, Suite, Values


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
        self.notes: dict[str, None] = {}
        """What the user should hear of their added models, each once."""
        chosen = choose(request, suites, self.data)
        self.suites = {suite.name: suite for suite, _ in chosen}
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
                each.method.planned = self._planned(suite, name, ready[name].row)
        return ready

    def _contender(self, suite: Suite, name: str) -> Contender:
        entry, changed = suite.methods[name], overridden(suite, name, self.overrides)
        defaults = recipe(suite, name, self.budget, self.data)
        layers = [defaults, *suite.layers(self.budget, self.data)]
        check_shared_settings(suite, layers)
        method = make_method(suite, name, layers, changed, self.hardware.runtime)
        settings = method.settings.model_dump(mode="json")
        _keep_the_name_true(suite, name, settings, changed.keys())
        method.check()
        title = entry.title or name
        if entry.model in BACKBONES and not method.pretraining:
            title += ", without pretrained weights"
            if defaults.settings[name]["weights"] == "none":
                reason = "the phantom uses none" if self.data == "phantom" else "timm has none"
                self.notes[f"{name} runs without pretrained weights: {reason}."] = None
        row = Row(
            title=title,
            position=list(suite.methods).index(name),
            shortcut=entry.shortcut,
            settings=settings,
            changed=[key for key, value in changed.items() if key in settings or value],
            seed=self.request.seed,
            hardware=str(self.hardware),
            libraries=library_versions(),
        )
        return Contender(method, row)

    def _planned(self, suite: Suite, name: str, row: Row) -> Planned:
        options = reading_options(None, (), (), self.request.window, self.request.slices)
        width, level = options.window
        return Planned(
            method=name,
            title=row.title,
            model=self.suites[suite.name].methods[name].model,
            settings=row.settings,
            preprocessing=Preprocessing(
                window_width=width, window_level=level, slices=options.slices
            ),
            threshold=THRESHOLD,
            precision="bf16" if self.hardware.runtime.bf16 else "fp32",
            provenance=Provenance(
                suite=suite.name,
                budget=self.budget,
                versions={"covbench": metadata.version("covbench"), **row.libraries},
                **row.model_dump(include={"seed", "pretraining", "weights", "hardware"}),
            ),
        )

    def _with_weights(self, contender: Contender) -> Contender:
        method = contender.method
        if self.data == "phantom" and method.pretraining and not method.runs_own_code:
            reason, remedy = (
                "the phantom uses no pretrained weights.",
                "Give real data with --data.",
            )
            return contender.with_row(left_out=reason, remedy=remedy)
        try:
            paths = method.weights_files(download=not self.request.dry_run)
            weights = "+".join(map(file_digest, paths)) or None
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
