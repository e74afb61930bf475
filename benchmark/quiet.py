"""Keeping Lightning's chatter down, in a worker or in the user's own process."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Lightning sets its own log level when first imported, so that has to come before `hush`.
from pytorch_lightning.utilities.seed import isolate_rng

LOGS = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric", "torch.onnx")]


def hush() -> None:
    warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
    for log in LOGS:
        log.setLevel(logging.ERROR)


@contextmanager
def quietly() -> Iterator[None]:
    """Hush; then leave logs and random numbers as they were, for this may be a notebook."""
    with ExitStack() as restore, warnings.catch_warnings(), isolate_rng(include_cuda=False):
        for log in LOGS:
            restore.callback(log.setLevel, log.level)
        hush()
        try:
            yield
        except SystemExit as stop:
            # Lightning turns Ctrl-C into an exit.
            raise KeyboardInterrupt from stop
