"""Which data each suite runs on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..datamodules.audit.screening import screen
from ..datamodules.cohort import Cohort
from ..datamodules.errors import UnsuitableCohortError
from ..datamodules.external import external_cohort
from ..datamodules.phantom.cohort import phantom_cohort
from ..datamodules.protocols import Experiment, Protocol
from ..datamodules.readers.layouts import read_cohorts
from .data_options import options_of
from .errors import InputError
from .request import Request
from .suite import Suite


class Sources:
    """A request's cohorts, read once and handed to the suites that can use them."""

    def __init__(self, request: Request, cohorts: Sequence[Cohort] | None = None) -> None:
        """Read the request's data, unless its `cohorts` are at hand."""
        self.split = request.split
        self.cohorts = _named(cohorts or _read(request), "cohort") or [phantom_cohort()]
        self.external = _named(_read_external(request), "external")
        self.used: set[Cohort] = set()
        self.skipped: list[str] = []
        """Each suite that could not run on a cohort, with the reason."""

    def experiments(self, suite: Suite, protocol: Protocol) -> list[Experiment]:
        experiments = []
        for parts in self._for(suite):
            cohort = Cohort.join(parts) if len(parts) > 1 else parts[0]
            with self._skipping(suite, cohort.name):
                if len(cohort.sites) < suite.least_sites:
                    raise UnsuitableCohortError(f"it needs {suite.least_sites} or more sites")
                for other in self.external:
                    both = external_cohort(cohort, other)
                    with self._skipping(suite, both.name):
                        # No paper tested on another cohort, so there is no leak to reproduce.
                        experiments.append(protocol.external(screen(both, "patient")))
                        self.used.update([*parts, other])
                experiments += protocol.experiments(screen(cohort, self.split), self.split)
                self.used.update(parts)
        return experiments

    def unused(self) -> list[str]:
        cohorts = (*self.cohorts, *self.external)
        return [f"No suite used {each.name}." for each in cohorts if each not in self.used]

    @contextmanager
    def _skipping(self, suite: Suite, name: str) -> Iterator[None]:
        try:
            yield
        except UnsuitableCohortError as reason:
            self.skipped.append(f"{suite.name} is skipped on {name}: {reason}.")

    def _for(self, suite: Suite) -> Sequence[Sequence[Cohort]]:
        """Return the suite's public sets together and each of the user's; else what there is."""
        public = {cohort.name: cohort for cohort in self.cohorts if cohort.origin == "public"}
        chosen = [[cohort] for cohort in self.cohorts if cohort.origin != "public"]
        if suite.public_data and all(name in public for name in suite.public_data):
            chosen.insert(0, [public[name] for name in suite.public_data])
        return chosen or [[cohort] for cohort in self.cohorts]


def _read(request: Request) -> list[Cohort]:
    if not request.data and (request.labels or request.test_data):
        raise InputError("--labels and --test-data need --data. Name the scans to train on.")
    options = options_of(request, request.labels)
    cohorts = [cohort for path in request.data for cohort in read_cohorts(path, options)]
    if request.labels and all(cohort.origin == "public" for cohort in cohorts):
        raise InputError("The public sets have labels of their own. Leave out --labels.")
    return cohorts


def _read_external(request: Request) -> list[Cohort]:
    if request.test_data:
        return read_cohorts(request.test_data, options_of(request, request.test_labels))
    if request.test_labels:
        raise InputError("--test-labels needs --test-data. Name the scans to test on.")
    return []


def _named(cohorts: Sequence[Cohort], users: str) -> list[Cohort]:
    """Drop repeats and number the rest. A user's folder name could identify somebody."""
    named, count = [], Counter[str]()
    for cohort in {cohort.digest(): cohort for cohort in cohorts}.values():
        name = users if cohort.origin == "user" else cohort.name
        count[name] += 1
        named.append(replace(cohort, name=name if count[name] == 1 else f"{name}-{count[name]}"))
    return named
