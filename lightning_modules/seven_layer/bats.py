"""The bat algorithm (Yang, 2010)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

HIGHEST_FREQUENCY = 2.0
FADING = 0.9
"""Yang's alpha and gamma: how a bat that finds prey grows quieter and pulses faster."""
FINAL_PULSE_RATE = 0.5
WALK = 0.1
"""The reach of a walk around the best position, at full loudness."""


def bat_search(
    objective: Callable[[Array], float], start: Array, rounds: int, random: np.random.Generator
) -> Array:
    """Return the lowest point found in [-1, 1]^D by bats that set out from `start` (bats, D)."""
    positions, velocities = start.copy(), np.zeros_like(start)
    costs = np.array([objective(position) for position in positions])
    loudness, pulse_rates = np.ones(len(start)), np.zeros(len(start))
    best: Array = start[costs.argmin()]
    lowest = costs.min()
    for round_ in range(1, rounds + 1):
        for bat, position in enumerate(positions):
            velocities[bat] += (position - best) * random.uniform(0, HIGHEST_FREQUENCY)
            tried = position + velocities[bat]
            if random.random() > pulse_rates[bat]:
                tried = best + WALK * loudness.mean() * random.uniform(-1, 1, len(best))
            tried = tried.clip(-1, 1)
            cost = objective(tried)
            if cost < costs[bat] and random.random() < loudness[bat]:
                positions[bat], costs[bat] = tried, cost
                loudness[bat] *= FADING
                pulse_rates[bat] = FINAL_PULSE_RATE * (1 - np.exp(-FADING * round_))
            if cost < lowest:
                best, lowest = tried, cost
    return best
