"""Running Lightning in the user's own process, which may be a notebook's."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pytorch_lightning.utilities.seed import isolate_rng


@contextmanager
def quietly() -> Iterator[None]:
    """Keep the libraries' chatter down; then leave logs and random numbers as they were."""
    with ExitStack() as restore, warnings.catch_warnings(), isolate_rng(include_cuda=False):
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        for name in ("pytorch_lightning", "lightning_fabric", "torch.onnx"):
            logger = logging.getLogger(name)
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        try:
            yield
        except SystemExit as stop:
            # Lightning turns Ctrl-C into an exit.
            raise KeyboardInterrupt from stop
