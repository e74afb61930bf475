"""Shuffled batches as a pure function of the seed and the step."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .cohort import Rows


def shuffled(count: int, batch_size: int, step: int, *seed: int) -> Rows:
    """Return batch number `step` of endless shuffled passes over `range(count)`."""
    passes, positions = np.divmod(step * batch_size + np.arange(batch_size), count)
    return np.concatenate(
        [_order(count, (*seed, int(n)))[positions[passes == n]] for n in np.unique(passes)]
    )


def parted(rows: Rows, keys: NDArray[np.generic]) -> list[Rows]:
    """Return a part of `rows` for each of their keys, in order. `keys` covers the whole cohort."""
    return [rows[keys[rows] == key] for key in np.unique(keys[rows])]


@lru_cache(maxsize=16)
def _order(count: int, seed: tuple[int, ...]) -> Rows:
    return np.random.default_rng(seed).permutation(count)
