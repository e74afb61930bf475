"""How much lung a slice shows."""

import cv2
import numpy as np

from ...cache import Pixels

SIZE = 96
TISSUE = 160
"""The grey level of about -300 HU in the default window. Ground glass is darker."""


def lung_shares(pixels: Pixels) -> tuple[float, float]:
    """Return the air inside the body as a share of the body, and of the picture.

    The body's outline is taken as convex, so lungs that the picture's edge cuts still count.
    """
    tissue = cv2.resize(pixels, (SIZE, SIZE), interpolation=cv2.INTER_AREA) > TISSUE
    outlines, _ = cv2.findContours(tissue.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return 0.0, 0.0
    hull = max((cv2.convexHull(outline) for outline in outlines), key=cv2.contourArea)
    body = cv2.fillConvexPoly(np.zeros((SIZE, SIZE), np.uint8), hull, [1])
    # Without its rim, where skin and the air outside blur.
    inside = cv2.erode(body, np.ones((5, 5), np.uint8)) > 0
    air = int((inside & ~tissue).sum())
    return round(air / int(body.sum()), 4), round(air / SIZE**2, 4)
