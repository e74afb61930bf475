"""Sizes far above real use. They are checked against headers, before any pixel is decoded."""

PIXELS_A_SLICE = 4096 * 4096
SLICES_A_VOLUME = 5000
VOXELS_A_FILE = 2**31
UNPACKED_BYTES = 500 * 10**9
ARCHIVES_DEEP = 2
SHEET_BYTES = 100 * 10**6


class LimitError(ValueError):
    """Input past a limit."""


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"has {amount:,} {what}, and the limit is {limit:,}")


def check_volume(slices: int, pixels: int) -> None:
    check(pixels, PIXELS_A_SLICE, "pixels a slice")
    check(slices, SLICES_A_VOLUME, "slices")
    check(slices * pixels, VOXELS_A_FILE, "voxels")
