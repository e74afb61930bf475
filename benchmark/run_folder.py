"""The run folder. `run.json`, `layouts/` and `trials/` are the truth; the rest is derived."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..datamodules.cache import file_digest, replacing
from ..reports.manifest import FORMAT, Manifest, Row
from ..reports.tables import FILES
from .errors import InputError
from .layout import Layout
from .record import Record
from .stored import Model, read_stored

REPORTS = (*FILES, "audit.csv", "leaderboard.html", "gallery.html")
EXPORTS = "exports"
EXPORTED = ".exported"
"""Lists the files in `exports/` that are covbench's and not the user's."""
KEPT = "scored"
"""Holds what spares the next report work. Deleting it loses nothing."""
RECEIPT = f"{KEPT}/receipt.json"


class Receipt(BaseModel, frozen=True):
    """What the last full report wrote."""

    key: str
    """Names all that it was made from."""
    files: dict[str, str | None]
    """Their digests."""
    missing_pictures: list[str]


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

    def existing_manifest(self) -> Manifest:
        if not (self.path / "run.json").exists() or not (manifest := self.manifest()):
            raise InputError(
                f"{self.path}: has no run.json. Name a folder that `covbench run` wrote."
            )
        return manifest

    def read(self, name: str, model: type[Model]) -> Model | None:
        """Return a file as a `model`. One that is torn counts as not there."""
        try:
            return model.model_validate_json((self.path / name).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def digest(self, name: str) -> str | None:
        try:
            return file_digest(self.path / name)
        except FileNotFoundError:
            return None

    def receipt(self) -> Receipt | None:
        return self.read(RECEIPT, Receipt)

    def record(self, trial_id: str) -> Record | None:
        return self.read(f"trials/{trial_id}.json", Record)

    def records(self, row: Row) -> dict[str, Record]:
        """Return those of a row's finished trials, by ID."""
        return {id_: record for id_ in row.trials if (record := self.record(id_))}

    def weights_folder(self, trial_id: str) -> Path:
        return self.path.absolute() / "trials" / trial_id

    def layout(self, name: str) -> Layout:
        if not (layout := self.read(file := f"layouts/{name}.json", Layout)):
            raise InputError(
                f"{self.path / file}: is missing or damaged. Repeat the run that made it: "
                "finished trials are not trained again."
            )
        return layout

    def write_manifest(self, manifest: Manifest) -> None:
        self.write("run.json", manifest.model_dump_json(indent=1))

    def write_record(self, trial_id: str, record: Record) -> None:
        self.write(f"trials/{trial_id}.json", record.model_dump_json())

    def write_layout(self, name: str, layout: Layout) -> None:
        self.write(f"layouts/{name}.json", layout.model_dump_json())

    def write_receipt(self, receipt: Receipt) -> None:
        self.write(RECEIPT, receipt.model_dump_json())

    def write_exports(self, texts: dict[str, str]) -> None:
        # The list first, so that an interruption leaves no export that nothing would remove.
        self.write(EXPORTED, "\n".join(texts))
        for name, text in texts.items():
            self.write(name, text)

    def write(self, name: str, text: str) -> None:
        with self.writing(name) as file:
            file.write(text)

    @contextmanager
    def writing(self, name: str) -> Iterator[TextIO]:
        with self._replacing(name) as scratch, scratch.open("w", encoding="utf-8", newline="") as f:
            yield f

    def copy(self, name: str, source: "RunFolder") -> None:
        if source != self:
            with self._replacing(name) as scratch:
                shutil.copyfile(source.path / name, scratch)

    def remove_reports(self, but: str = "") -> None:
        """Remove what was derived. In `exports/`, a file that the user added stays."""
        listing = self.path / EXPORTED
        written = listing.read_text(encoding="utf-8").split() if listing.exists() else []
        for path in list(self.path.glob(f"{EXPORTS}/*/*")):
            if path.relative_to(self.path).as_posix() in written:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
        for name in {*REPORTS, RECEIPT, EXPORTED} - {but}:
            (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def _replacing(self, name: str) -> Iterator[Path]:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path / name) as scratch:
            yield scratch

    def _refuse_to_overwrite(self) -> None:
        for name in REPORTS:
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path}: is not a run folder, and its {name} would be overwritten. "
                    "Use another --out."
                )
