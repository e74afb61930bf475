"""PNG, JPEG, TIFF and their like."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from .. import limits
from .header import PHANTOM, Header
from .intensity import scale_of

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")


def header(stream: IO[bytes]) -> Header:
    try:
        picture = Image.open(stream, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise limits.LimitError(f"has over {limits.PIXELS_A_SLICE:,} pixels, the limit") from error
    # A camera's JPEG may hold previews, which are no slices.
    frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    limits.check_volume(frames, picture.width * picture.height)
    return Header("picture", frames=frames, phantom=picture.info.get("Software") == PHANTOM)


def frames(stream: IO[bytes], indices: Sequence[int]) -> Iterator[tuple[NDArray[Any], str, str]]:
    """Yield these pages as a viewer shows them, each with its scale and encoding."""
    picture = Image.open(stream, formats=FORMATS)
    for index in indices:
        picture.seek(index)
        limits.check_volume(1, picture.width * picture.height)
        encoding = f"{picture.format} {picture.mode}"
        if picture.mode.startswith(("I", "F")):
            values = np.asarray(ImageOps.exif_transpose(picture))
        elif ";16" in str(picture.tile):
            # Pillow keeps only the high byte of 16-bit colour.
            stream.seek(0)
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_GRAYSCALE
            stored = np.frombuffer(stream.read(), np.uint8)
            values = np.asarray(cv2.imdecodemulti(stored, flags, range=(index, index + 1))[1][0])
        else:
            values = np.asarray(_on_black(ImageOps.exif_transpose(picture)).convert("L"))
        yield values, "0-255" if values.dtype == np.uint8 else scale_of(values), encoding


def mask(stream: IO[bytes]) -> NDArray[np.bool_]:
    """Return where a picture marks something: any class, in any colour."""
    picture = Image.open(stream, formats=FORMATS)
    shown = ImageOps.exif_transpose(picture)
    values = np.asarray(shown if len(shown.getbands()) == 1 else _on_black(shown).convert("RGB"))
    values = np.atleast_3d(values).max(axis=2)
    if not values.any() and "A" in shown.getbands():
        # Drawn in black on a clear layer.
        opacity = np.asarray(shown.getchannel("A"))
        values = opacity - opacity.min()
    # JPEG rings faintly around every edge.
    marked: NDArray[np.bool_] = values > (values.max() / 2 if picture.format == "JPEG" else 0)
    return marked


def _on_black(picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture
    return Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
