"""The run folder. `run.json`, `layouts/` and `trials/` are the truth; the rest is derived."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from ..datamodules.cache import replacing
from ..reports.manifest import FORMAT, Manifest
from ..reports.tables import FILES
from .errors import InputError
from .layout import Layout
from .record import Record
from .stored import read_stored

REPORTS = (*FILES, "audit.csv", "leaderboard.html")


@dataclass(frozen=True)
class RunFolder:
    """Every file is written whole or not at all."""

    path: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.path / ".lock", blocking=False):
                yield
        except Timeout as error:
            raise InputError(
                f"{self.path}: another covbench is writing here. Wait for it, or use another --out."
            ) from error

    def manifest(self) -> Manifest | None:
        """Return what earlier runs left here, or None for a new folder."""
        path = self.path / "run.json"
        if not path.exists():
            self._refuse_to_overwrite()
            return None
        return read_stored(path, Manifest, FORMAT, "Restore it, or use another --out.")

    def record(self, trial_id: str) -> Record | None:
        """Return a finished trial's record. One that is torn counts as not there."""
        try:
            return Record.model_validate_json((self.path / f"trials/{trial_id}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def weights_folder(self, trial_id: str) -> Path:
        return self.path.absolute() / "trials" / trial_id

    def layout(self, name: str) -> Layout:
        path = self.path / f"layouts/{name}.json"
        try:
            return Layout.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError) as error:
            raise InputError(
                f"{path}: is missing or damaged. Repeat the run that made it: finished trials "
                "are not trained again."
            ) from error

    def write_manifest(self, manifest: Manifest) -> None:
        self.write("run.json", manifest.model_dump_json(indent=1))

    def write_record(self, trial_id: str, record: Record) -> None:
        self.write(f"trials/{trial_id}.json", record.model_dump_json())

    def write_layout(self, name: str, layout: Layout) -> None:
        self.write(f"layouts/{name}.json", layout.model_dump_json())

    def write(self, name: str, text: str) -> None:
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(text.encode())

    def remove_reports(self) -> None:
        for name in REPORTS:
            (self.path / name).unlink(missing_ok=True)

    def _refuse_to_overwrite(self) -> None:
        for name in REPORTS:
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path}: is not a run folder, and its {name} would be overwritten. "
                    "Use another --out."
                )
