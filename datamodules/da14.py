"""DA-14: seven transforms at 30 settings each, on a slice and on its mirror image."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from .cohort import Rows

TRANSFORMS = (
    "rotation",
    "scaling",
    "noise",
    "translation",
    "gamma",
    "horizontal shear",
    "vertical shear",
)
LEVELS = np.array([*range(-15, 0), *range(1, 16)])
"""Each transform's settings, in steps from the one that would change nothing."""
VIEWS = 1 + 2 * len(TRANSFORMS) * len(LEVELS)

# What each view does. View 0 is the slice itself.
TRANSFORM = np.array(["none", *np.tile(np.repeat(TRANSFORMS, len(LEVELS)), 2)])
LEVEL = np.array([0, *np.tile(LEVELS, 2 * len(TRANSFORMS))])
MIRRORED = np.arange(VIEWS) > VIEWS // 2

NOISE_VARIANCE = 0.01
LARGEST_SHIFT = 15 / 256


def augment(images: Tensor, views: Rows, random: np.random.Generator) -> Tensor:
    """Turn each of (N, 1, H, W) images into its view, numbered from 0 to `VIEWS` - 1."""

    def on_device(array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(images.device, non_blocking=True)

    grid = _sampling_grid(on_device(_inverse_affines(views, random)), images.shape[-1])
    images = F.grid_sample(images, grid, align_corners=False)

    corrected = np.flatnonzero(TRANSFORM[views] == "gamma")
    gamma = (1 + 0.04 * LEVEL[views[corrected]]).astype(np.float32)
    rows = on_device(corrected)
    images.index_copy_(0, rows, images[rows] ** on_device(gamma).view(-1, 1, 1, 1))

    rows = on_device(np.flatnonzero(TRANSFORM[views] == "noise"))
    noise = on_device(random.standard_normal((len(rows), *images.shape[1:]), np.float32))
    return images.index_copy_(0, rows, (images[rows] + NOISE_VARIANCE**0.5 * noise).clamp_(0, 1))


def _inverse_affines(views: Rows, random: np.random.Generator) -> NDArray[np.float32]:
    """Return (N, 2, 3) maps from a view's coordinates, -1 to 1, back to its slice's."""
    level = {name: LEVEL[views] * (TRANSFORM[views] == name) for name in TRANSFORMS}
    angle = np.radians(2 * level["rotation"])
    scale = 1 + 0.02 * level["scaling"]
    shift = random.uniform(-2, 2, (2, len(views))) * LARGEST_SHIFT * (level["translation"] != 0)
    cos, sin = np.cos(angle) / scale, np.sin(angle) / scale
    across = np.array([cos, -sin - 0.01 * level["horizontal shear"], shift[0]])
    down = np.array([sin - 0.01 * level["vertical shear"], cos, shift[1]])
    across *= np.where(MIRRORED[views], -1, 1)
    return np.stack([across.T, down.T], axis=1).astype(np.float32)


def _sampling_grid(affines: Tensor, size: int) -> Tensor:
    """Do what `F.affine_grid` does, as one sum of a row and a column: several times faster."""
    centres = (torch.arange(size, device=affines.device) * 2 + 1) / size - 1
    from_x, from_y, offset = affines[:, :, :, None, None].unbind(2)
    return (from_x * centres + (from_y * centres[:, None] + offset)).permute(0, 2, 3, 1)
