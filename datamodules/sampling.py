"""Shuffled batches as a pure function of the seed and the step."""

from functools import lru_cache

import numpy as np

from .cohort import Rows


def shuffled(count: int, batch_size: int, step: int, *seed: int) -> Rows:
    """Return batch number `step` of endless shuffled passes over `range(count)`."""
    passes, positions = np.divmod(step * batch_size + np.arange(batch_size), count)
    return np.concatenate(
        [_order(count, (*seed, int(n)))[positions[passes == n]] for n in np.unique(passes)]
    )


@lru_cache(maxsize=16)
def _order(count: int, seed: tuple[int, ...]) -> Rows:
    return np.random.default_rng(seed).permutation(count)
