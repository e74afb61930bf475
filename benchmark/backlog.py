"""Which trial starts next, on this machine or a cluster, and what follows when one fails."""

import logging
import re
from collections import Counter, deque
from collections.abc import Generator, Sequence

from .record import Record
from .trial import Trial

ATTEMPTS = 3
"""How often a trial may lose its process before it counts as failed."""
OUT_OF_MEMORY = re.compile("out of memory|allocate memory|ALLOC(ATION)?_FAILED|SIGKILL")
"""As torch says it on either device, as cuBLAS and cuDNN do, and as the kernel does."""

Ended = Generator[tuple[Trial, Record | BaseException]]
"""Each trial with its record or its error, as it ends. Closing stops all workers."""

log = logging.getLogger("covbench")


class Backlog:
    """The trials that wait, and how many may run at once: fewer, each time that memory runs out."""

    def __init__(self, trials: Sequence[Trial], workers: int) -> None:
        self.waiting = deque(trials)
        self.workers = self._most = min(workers, len(trials))
        self._workers_at_start: dict[str, int] = {}
        self._deaths = Counter[str]()
        self._one_was_too_large = False

    def take(self, running: int) -> Trial | None:
        """Return the next trial, if there is room for it beside so many."""
        if not self.waiting or running >= self.workers:
            return None
        trial = self.waiting.popleft()
        self._workers_at_start[trial.id] = self.workers
        return trial

    def succeeded(self) -> None:
        # Memory that ran out for a trial which never fits says nothing about the others.
        if self._one_was_too_large:
            self.workers, self._one_was_too_large = self._most, False

    def failed(self, trial: Trial, error: BaseException, died: bool) -> BaseException | None:
        """Put a trial back, or return why it is given up. `died` if its process was lost."""
        no_memory = isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error))
        # By the number that it started under: trials that run out together count once, and each
        # gets a turn alone.
        if no_memory and (fewer := self._workers_at_start[trial.id] * 3 // 4):
            if fewer < self.workers:
                self.workers = fewer
                log.warning("A worker ran out of memory or was killed. Going on with %d.", fewer)
        elif died and self._deaths[trial.id] + 1 < ATTEMPTS:
            self._deaths[trial.id] += 1
            log.warning("A trial lost its process or its node, and is sent again.")
        elif no_memory:
            self._one_was_too_large = True
            return MemoryError("it does not fit even alone; lower its pixels or batch_size")
        else:
            return RuntimeError(f"it lost its process {ATTEMPTS} times. {error}") if died else error
        self.waiting.appendleft(trial)
        return None
