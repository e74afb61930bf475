"""Doing jobs on many files: each once, on all cores, and with every failure reported."""

import errno
import json
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import loky

from .. import cache
from .files import File
from .findings import Findings
from .limits import LimitError

Call = tuple[File, *tuple[Any, ...]]
Outcome = tuple[Any, str, bool]
"""The result; or else why there is none, and whether that is a limit."""

HERE = Path(__file__).parent
CODE = (*sorted(HERE.glob("formats/*.py")), HERE.parent / "boxes.py", HERE.parent / "window.py")
LIBRARIES = ("nibabel", "pillow", "pydicom")
WORTH_PROCESSES = 30 * 10**6
"""Bytes that take about as long to decode as processes take to start."""
BYTES_A_CALL, BYTES_A_BATCH = 50_000, 8 * 10**6


class Decoder:
    """Remembers each result under the file's stamp, so a second load opens no file."""

    def __init__(self, known: dict[str, Any], findings: Findings) -> None:
        self.known, self.findings = known, findings
        self.pool: Any = None

    def map(self, job: Callable[..., Any], calls: Sequence[Call], risky: bool = False) -> list[Any]:
        """Return what the job gives for each file and its arguments, or None where it fails.

        `risky` calls may crash their process, so even a few are done in another.
        """
        keys = [cache.digest(repr((job.__name__, call[0].version, call[1:]))) for call in calls]
        pending = {
            key: call for key, call in zip(keys, calls, strict=True) if key not in self.known
        }
        for key, result in zip(pending, self.each(job, [*pending.values()], risky), strict=True):
            if result is not None:
                # Through JSON at once, so that the first load and later ones see the same.
                self.known[key] = json.loads(json.dumps(result))
        return [self.known.get(key) for key in keys]

    def each(self, job: Callable[..., Any], calls: Sequence[Call], risky: bool) -> Iterator[Any]:
        """Do as `map`, but remember nothing."""
        outcomes = self._run(job, calls, risky)
        for call, (result, cause, past_limit) in zip(calls, outcomes, strict=True):
            if past_limit:
                self.findings.refuse(call[0], f"{cause}. Split it, or move it away.")
            elif cause:
                remedy = "Export it again, or move it away."
                self.findings.unreadable(call[0], f"cannot be read: {cause}. {remedy}")
            yield result

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown(kill_workers=True)
        self.pool = None

    def _run(
        self, job: Callable[..., Any], calls: Sequence[Call], risky: bool
    ) -> Iterator[Outcome]:
        batches: list[list[Call]] = []
        total = 0
        for call in calls:
            if total >= len(batches) * BYTES_A_BATCH:
                batches.append([])
            batches[-1].append(call)
            total += min(call[0].size + BYTES_A_CALL, BYTES_A_BATCH)
        if total < WORTH_PROCESSES and not risky:
            yield from _attempts(job, calls)
        else:
            yield from self._in_processes(job, batches)

    def _in_processes(
        self, job: Callable[..., Any], batches: list[list[Call]]
    ) -> Iterator[Outcome]:
        while batches:
            try:
                for outcomes in self._started().map(_attempts, [job] * len(batches), batches):
                    batches = batches[1:]
                    yield from outcomes
            except BrokenProcessPool:
                self.close()
                yield from (self._alone(job, call) for call in batches.pop(0))

    def _alone(self, job: Callable[..., Any], call: Call) -> Outcome:
        try:
            outcome: Outcome = self._started().submit(_attempts, job, [call]).result()[0]
        except BrokenProcessPool:
            self.close()
            outcome = None, "it crashes the decoder", False
        return outcome

    def _started(self) -> Any:
        one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
        self.pool = self.pool or loky.ProcessPoolExecutor(env=one_thread)
        return self.pool


def code_digest(*sources: Path) -> str:
    """Name this code with the libraries, so that the cache never serves what older code made."""
    return cache.digest(*map(cache.file_digest, sources), *map(metadata.version, LIBRARIES))


@contextmanager
def decoding(path: Path, findings: Findings) -> Iterator[Decoder]:
    """Yield the decoder for a data path. What it finishes is kept, even if reading then fails."""
    key = cache.digest(str(path.resolve()), code_digest(*CODE))
    decoder = Decoder(cache.recall(key) or {}, findings)
    before = len(decoder.known)
    try:
        yield decoder
    finally:
        decoder.close()
        if len(decoder.known) > before:
            cache.keep(key, decoder.known)


def _attempts(job: Callable[..., Any], calls: Sequence[Call]) -> list[Outcome]:
    # The libraries' warnings about small breaches of the standards quote headers.
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            return [_attempt(job, call) for call in calls]
    finally:
        logging.disable(logging.NOTSET)


def _attempt(job: Callable[..., Any], call: Call) -> Outcome:
    try:
        return job(*call), "", False
    except Exception as error:  # A damaged file makes a parser raise almost anything.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        return None, cause, isinstance(error, LimitError)
