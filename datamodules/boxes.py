"""Lesion boxes from segmentation masks."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# Both in pixels of a 256 px slice, and scaled to the mask's real size.
MERGING_GAP = 4
SMALLEST_AREA = 25


def boxes_from_mask(mask: NDArray[np.bool_]) -> list[list[float]]:
    """Return a box around each lesion, as shares of the slice's width and height.

    Masks of ground glass break into fragments, so near ones count as one lesion and specks are
    dropped. The largest always stays: a slice with a marked lesion never looks healthy.
    """
    if not mask.any():
        return []
    height, width = mask.shape
    scale = (height * width) ** 0.5 / 256
    grown = ndimage.maximum_filter(mask, size=round(MERGING_GAP * scale) + 1)
    lesions = ndimage.label(grown)[0] * mask
    areas = np.bincount(lesions.ravel())[1:]
    enough = min(SMALLEST_AREA * scale**2, areas.max())
    return [
        [across.start / width, down.start / height, across.stop / width, down.stop / height]
        for (down, across), area in zip(ndimage.find_objects(lesions), areas, strict=True)
        if area >= enough
    ]
