import cv2
import numpy as np
import pytest

from covbench.datamodules import cache
from covbench.datamodules.framing import Framing
from covbench.datamodules.lung_view import LungFraming


def reframed(pixels):
    """The same chest from a scanner with a wider field of view and a flatter window."""
    padded = cv2.copyMakeBorder(
        pixels, 40, 10, 15, 50, cv2.BORDER_CONSTANT, value=int(pixels[0, 0])
    )
    return (60 + 0.6 * padded).astype(np.uint8)


def test_framing_and_window_matter_less_than_half_as_much(phantom):
    chests = [cv2.resize(cache.load(digest), (128, 128)) for digest in phantom.slices["digest"]]

    def gap(framing):
        views = [(framing.apply(each), framing.apply(reframed(each))) for each in chests]
        return np.median([np.abs(first.astype(int) - second).mean() for first, second in views])

    assert gap(LungFraming(32)) < gap(Framing(32)) / 2


@pytest.mark.parametrize("level", [0, 120, 255])
def test_a_slice_without_lung_is_taken_whole(level):
    pixels = np.full((40, 70), level, np.uint8)
    pixels[:4] = 200
    np.testing.assert_array_equal(LungFraming(32).apply(pixels), Framing(32).apply(pixels))


def test_the_two_views_of_a_cohort_are_cached_apart(phantom):
    assert not np.array_equal(phantom.pixels(LungFraming(32)), phantom.pixels(Framing(32)))
