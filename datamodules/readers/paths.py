"""Finding the files that a sheet names, however their paths were typed."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath

from .files import File, list_files, split_suffix
from .findings import Findings


class Paths:
    """Takes backslashes, any letter case, no extension, and paths from another computer."""

    def __init__(self, files: Sequence[File], findings: Findings) -> None:
        self.files, self.findings = files, findings
        self.named = {file.name: file for file in files}

    def find(self, typed: str, sheet: File, where: str) -> list[File]:
        """Return the file, or the files in the folder. Having none is recorded as a problem."""
        name = posixpath.normpath(typed.replace("\\", "/"))
        beside = posixpath.normpath(posixpath.join(sheet.folder, name))
        for exact in (beside, name):
            if exact in self.named:
                return [self.named[exact]]
            if exact in self._folders:
                return self._folders[exact]
        on_disk = Path(sheet.path).parent / name
        if not sheet.members and os.path.exists(on_disk):  # noqa: PTH110 - never raises
            return self._from_disk(on_disk, name)
        matches = self._loosely(name)
        if len(matches) == 1:
            match = matches.pop()
            return self._folders.get(match) or [self.named[match]]
        if matches:
            first, second = sorted(matches)[:2]
            self.findings.refuse(where, f'"{typed}" may be {first} or {second}. Give its path.')
        else:
            self.findings.unreadable(where, f'there is no "{typed}". Correct or delete the row.')
        return []

    def _from_disk(self, path: Path, name: str) -> list[File]:
        files = []
        for file in list_files(path, self.findings):
            below = f"/{file.name}" if path.is_dir() or file.members else ""
            listed = self._on_disk.get(os.path.abspath(str(file)))  # noqa: PTH100
            self.findings.beyond |= not listed
            files.append(listed or file._replace(name=name + below))
        return files

    def _loosely(self, name: str) -> set[str]:
        parts = _parts(name)
        matches = self._endings.get(parts, set())
        # A path from elsewhere ends in one of ours; the longest such ending is the one meant.
        if not matches and PureWindowsPath(name).anchor:
            for start in range(1, len(parts)):
                ending = self._endings.get(parts[start:], set())
                if whole := {each for each in ending if len(_parts(each)) == len(parts) - start}:
                    return whole
        return set(matches)

    @cached_property
    def _on_disk(self) -> dict[str, File]:
        return {os.path.abspath(str(file)): file for file in self.files}  # noqa: PTH100

    @cached_property
    def _folders(self) -> dict[str, list[File]]:
        folders = defaultdict(list)
        for file in self.files:
            folder = file.name
            while folder := folder.rpartition("/")[0]:
                folders[folder].append(file)
        return dict(folders)

    @cached_property
    def _endings(self) -> dict[tuple[str, ...], set[str]]:
        endings = defaultdict(set)
        for name in (*self.named, *self._folders):
            for parts in (_parts(name), _parts(split_suffix(name)[0])):
                for start in range(len(parts)):
                    endings[parts[start:]].add(name)
        return dict(endings)


def _parts(name: str) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", name).casefold().split("/"))
