"""From Hounsfield units to grey levels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cache import Pixels


class Window(NamedTuple):
    """The range of densities that is spread over the grey scale; a lung window by default."""

    width: float = 1500
    level: float = -500

    def apply(self, hounsfield: NDArray[Any]) -> Pixels:
        grey = ((hounsfield.astype(np.float32) - self.level) / self.width + 0.5) * 255
        return np.asarray(np.rint(grey.clip(0, 255)), np.uint8)
