"""Which data each suite runs on."""

from collections.abc import Sequence

from ..datamodules.audit.screening import screen
from ..datamodules.cohort import Cohort
from ..datamodules.errors import UnsuitableCohortError
from ..datamodules.phantom.cohort import phantom_cohort
from ..datamodules.protocols import Experiment, Protocol
from ..datamodules.readers.layouts import read_cohorts
from .request import Request
from .suite import Suite


class Sources:
    """A request's cohorts, read once and handed to the suites that can use them."""

    def __init__(self, request: Request) -> None:
        self.split = request.split
        read = {cohort.digest(): cohort for path in request.data for cohort in read_cohorts(path)}
        self.cohorts = list(read.values()) or [phantom_cohort()]
        self.used: set[Cohort] = set()
        self.skipped: list[str] = []
        """Each suite that could not run on a cohort, with the reason."""

    def experiments(self, suite: Suite, protocol: Protocol) -> list[Experiment]:
        experiments = []
        for parts in self._for(suite):
            cohort = Cohort.join(parts) if len(parts) > 1 else parts[0]
            try:
                if len(cohort.sites) < suite.least_sites:
                    raise UnsuitableCohortError(f"it needs {suite.least_sites} or more sites")
                experiments += protocol.experiments(screen(cohort, self.split), self.split)
                self.used.update(parts)
            except UnsuitableCohortError as reason:
                self.skipped.append(f"{suite.name} is skipped on {cohort.name}: {reason}.")
        return experiments

    def unused(self) -> list[str]:
        return [f"No suite used {each.name}." for each in self.cohorts if each not in self.used]

    def _for(self, suite: Suite) -> Sequence[Sequence[Cohort]]:
        """Return the suite's public sets together and each of the user's; else what there is."""
        public = {cohort.name: cohort for cohort in self.cohorts if cohort.origin == "public"}
        chosen = [[cohort] for cohort in self.cohorts if cohort.origin != "public"]
        if suite.public_data and all(name in public for name in suite.public_data):
            chosen.insert(0, [public[name] for name in suite.public_data])
        return chosen or [[cohort] for cohort in self.cohorts]
