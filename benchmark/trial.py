"""A trial: one method fitted once, and the record that it leaves."""

import copy
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..datamodules.cache import digest
from ..datamodules.cohort import Cohort
from ..datamodules.folds import Fold
from .checkpoints import Checkpoints
from .fingerprint import code_digest, library_versions
from .methods.base import Method
from .record import Record, Tested
from .site_classifier import guess_sites, probed_rows

TIMED_SLICES = 4


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that then appears under this name, whole or not at all."""
    scratch = folder.with_name(f".{folder.name}")
    scratch.mkdir(parents=True, exist_ok=True)
    yield scratch
    shutil.rmtree(folder, ignore_errors=True)
    scratch.rename(folder)


@lru_cache(maxsize=1024)
def _content(cohort: Cohort, fold: Fold) -> list[str]:
    """Name the data in each role, once for all the methods on a fold."""
    return [cohort.digest(rows) for rows in fold.roles().values()]


@dataclass(frozen=True)
class Trial:
    """Picklable, and a pure function of what its `id` covers."""

    method: Method[Any]
    cohort: Cohort
    folds: tuple[Fold, ...]
    """One fold, or several that give this method the very same training."""
    seed: int
    a_distance: bool = False
    weights: str | None = None
    """The digest of the pretrained weights."""

    @cached_property
    def id(self) -> str:
        return digest(
            type(self.method).__qualname__,
            self.method.settings.model_dump(mode="json"),
            self.method.runtime,
            [_content(self.cohort, fold) for fold in self.folds],
            self.training_seed,
            self.a_distance,
            self.weights,
            library_versions(),
            code_digest(type(self.method), Trial),
        )

    @property
    def training_seed(self) -> int:
        """Differs from fold to fold, and is the same for every method on one fold."""
        entropy = [self.seed, self.folds[0].repeat, self.folds[0].index]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    @cached_property
    def expected_seconds(self) -> float:
        return self.method.seconds(self.cohort, self.folds[0])

    def run(
        self, weights_folder: Path | None = None, checkpoints: Checkpoints | None = None
    ) -> Record:
        """Fit and test; a given folder is replaced by one that holds the fitted method."""
        method = copy.copy(self.method)
        method.checkpoints = checkpoints
        started = method.runtime.clock()
        fitted = method.fit(self.cohort, self.folds[0], self.training_seed)
        seconds = fitted.earlier_seconds + method.runtime.clock() - started
        tested = [self._test(method, fold) for fold in self.folds]
        if weights_folder:
            with replacing_folder(weights_folder) as scratch:
                method.keep(scratch, self.cohort, self.folds[0])
        return Record(fitted=fitted, training_seconds=seconds, tested=tested)

    def _test(self, method: Method[Any], fold: Fold) -> Tested:
        started = method.runtime.clock()
        scores, features, boxes = method.predict(self.cohort, fold.test)
        seconds = method.runtime.clock() - started
        sample = fold.test[:TIMED_SLICES]
        seconds += method.uncached_seconds(self.cohort, sample) * len(fold.test) / len(sample)
        if not np.isfinite(scores).all():
            raise FloatingPointError("some scores are not finite; try a lower learning_rate")
        guesses = []
        if self.a_distance and features is not None:
            rows = probed_rows(self.cohort, fold)
            if not np.array_equal(rows, fold.test):
                features = np.asarray(method.predict(self.cohort, rows).features)
            guesses = guess_sites(self.cohort, rows, features)
        return Tested(
            scores=scores.tolist(),
            boxes=None if boxes is None else [found.tolist() for found in boxes],
            site_guesses=guesses,
            seconds=seconds,
        )
