"""The protocol that asks how methods do at known sites, and then at a new one."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from .cohort import Cohort
from .errors import UnsuitableCohortError
from .protocols import CrossValidation, Experiment, FixedSplit, Protocol, Split


class HeadToHead(Protocol, frozen=True):
    """Cross-validation over all sites; then, if there are several, each one held out in turn."""

    kind: Literal["head-to-head"] = "head-to-head"
    folds: int = Field(default=4, ge=2)
    held_out: tuple[str, ...] | None = None
    """Hold out these sites only."""

    def experiments(self, cohort: Cohort, split: Split = "patient") -> list[Experiment]:
        sites = cohort.sites if self.held_out is None else self.held_out
        if strangers := sorted(set(sites) - set(cohort.sites)):
            raise UnsuitableCohortError(
                f"it has no site {strangers[0]} to hold out, only {', '.join(cohort.sites)}"
            )
        by_site, notes = [], []
        for site in dict.fromkeys(sites) if len(cohort.sites) > 1 else ():
            try:
                by_site += self._holding_out(cohort, site, split)
            except UnsuitableCohortError as reason:
                notes.append(f"{site} is not held out: {reason}.")
        folds = CrossValidation(folds=self.folds, repeats=self.repeats, seed=self.seed)
        return folds.experiments(cohort.noting(*notes), split) + by_site

    def _holding_out(self, cohort: Cohort, site: str, split: Split) -> list[Experiment]:
        """Test on all of one site. No slice of it is given to a method, not even unlabelled."""
        roles = np.where(cohort.slices["site"] == site, "test", "train")
        name, slices = f"{cohort.name}: {site} held out", cohort.slices.assign(split=roles)
        given = FixedSplit(repeats=self.repeats)
        return given.experiments(replace(cohort, name=name, slices=slices), split)
