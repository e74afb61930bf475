"""Keeping the leaderboard fresh while a run goes on."""

import time
from collections.abc import Sequence

from ..reports.manifest import Manifest
from .reporting import refresh
from .run_folder import RunFolder

LARGEST_SHARE = 0.02
"""Of a run's time, what writing its page may take."""


class LivePage:
    """Writes the page now, and again after each method ends; those that end together, together."""

    def __init__(self, folder: RunFolder, manifest: Manifest, pending: Sequence[str]) -> None:
        self.folder, self.manifest, self.waiting = folder, manifest, set(pending)
        self.rows = [row.trials.keys() for board in manifest.boards for row in board.rows.values()]
        self.stale, self.next_at = True, 0.0
        self._refresh_if_due()

    def finished(self, trial_id: str) -> None:
        self.waiting.discard(trial_id)
        self.stale |= any(trial_id in ids and ids.isdisjoint(self.waiting) for ids in self.rows)
        self._refresh_if_due()

    def _refresh_if_due(self) -> None:
        if self.waiting and self.stale and (started := time.monotonic()) >= self.next_at:
            refresh(self.folder, self.manifest)
            self.stale, self.next_at = False, started + (time.monotonic() - started) / LARGEST_SHARE
