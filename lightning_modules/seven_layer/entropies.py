"""Wavelet entropy, the features of the paper's three classical rivals."""

import numpy as np
import pywt
from numpy.typing import NDArray
from scipy import special


def wavelet_entropies(picture: NDArray[np.uint8], wavelet: str, levels: int) -> NDArray[np.float64]:
    """Return (1 + 3 x levels,): how evenly each sub-band spreads its energy, in nats."""
    approximation, *details = pywt.wavedec2(picture / 255, wavelet, level=levels)
    energies = [band**2 for band in (approximation, *(band for three in details for band in three))]
    return np.array([special.entr(energy / (energy.sum() or 1)).sum() for energy in energies])
