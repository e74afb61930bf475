"""Making failures of DICOM's decompressors plain."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

COMPLAINT = re.compile(rb"Corrupt JPEG data: (?!\d extraneous)|Premature end")
"""A few extraneous bytes are padding, which some scanners write."""


@contextmanager
def unpacking(compression: str) -> Iterator[None]:
    """Listen to libjpeg: given damaged data it returns wrong pixels, and only prints a line."""
    failure = ValueError(f"its pixels ({compression}) are damaged, or of a kind not supported")
    terminal = os.dup(2)
    with tempfile.TemporaryFile() as printed:
        os.dup2(printed.fileno(), 2)
        try:
            yield
        except RuntimeError as error:
            raise failure from error
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        printed.seek(0)
        if COMPLAINT.search(printed.read()):
            raise failure
