"""The files below a path. A zip archive is read in place, as if it were a folder."""

import os
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from natsort import natsort_keygen

from ..errors import DataError
from . import limits
from .findings import Findings

LITTER = (".", "~$", "__MACOSX", "Thumbs.db")
"""Beginnings of the names that operating systems and office programs leave behind."""

natural = lru_cache(maxsize=4096)(natsort_keygen())


class File(NamedTuple):
    """A file on disk or in an archive."""

    name: str
    """Its path below the data folder, in which `a.zip` stands as the folder `a`."""
    path: str
    members: tuple[str, ...] = ()
    """The way to it through archives."""
    size: int = 0
    stamp: str = ""
    """Changes whenever its content does."""

    @classmethod
    def at(cls, path: str, name: str) -> "File":
        found = os.stat(path)  # noqa: PTH116 - several times faster than through a Path
        return cls(name, path, (), found.st_size, f"{found.st_mtime_ns} {found.st_ctime_ns}")

    def __str__(self) -> str:
        return "/".join([self.path, *self.members])

    @property
    def version(self) -> tuple[str, int, str]:
        """Tells it from others in its data folder, however the way to that folder was typed."""
        return self.name, self.size, self.stamp

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def suffix(self) -> str:
        return split_suffix(self.name)[1]

    @property
    def stem(self) -> str:
        return split_suffix(self.name)[0].rpartition("/")[2]

    def open(self) -> IO[bytes]:
        if not self.members:
            return Path(self.path).open("rb")
        *outer, member = self.members
        return _archive(File.at(self.path, "")._replace(members=tuple(outer))).open(member)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()


def split_suffix(name: str) -> tuple[str, str]:
    """Cut off the extension, in lower case. Digits after a dot, as in a UID, are none."""
    stem, dot, suffix = name.removesuffix(".gz").rpartition(".")
    is_extension = suffix.isalpha() or suffix.lower() in ("7z", "h5", "mp4")
    return (stem, suffix.lower()) if dot and is_extension else (name, "")


def list_files(path: Path, findings: Findings) -> list[File]:
    """Return the files in a folder or an archive, in natural order; or the one file named."""
    if path.is_dir():
        files = list(_in_folder(str(path), "", (), findings))
    elif not path.is_file():
        raise DataError(f"{path}: there is no such folder or file. Check the path.")
    elif (file := File.at(str(path), path.name)).suffix == "zip":
        files = list(_in_archive(file, "", findings))
    else:
        files = [file]
    findings.stop_if_hopeless()
    return files


def _in_folder(path: str, name: str, above: tuple[Path, ...], findings: Findings) -> Iterator[File]:
    if (real := Path(path).resolve()) in above:
        return
    with os.scandir(path) as listing:
        entries = {entry.name: entry for entry in listing if not entry.name.startswith(LITTER)}
    for own in sorted(sorted(entries), key=natural):
        # Names in an old encoding must still fit into tables.
        entry, child = entries[own], name + os.fsencode(own).decode(errors="backslashreplace")
        try:
            if entry.is_dir():
                yield from _in_folder(entry.path, f"{child}/", (*above, real), findings)
            elif not entry.is_file():
                findings.unreadable(entry.path, "is a broken link, or no file. Remove it.")
            elif not own.lower().endswith(".zip"):
                yield File.at(entry.path, child)
            elif own[:-4] in entries:
                findings.leave_out("archives that are unpacked beside themselves", [child])
            else:
                yield from _in_archive(File.at(entry.path, child), f"{child[:-4]}/", findings)
        except OSError as error:
            findings.unreadable(entry.path, f"cannot be read ({error.strerror}). Allow access.")


def _in_archive(archive: File, name: str, findings: Findings) -> Iterator[File]:
    try:
        limits.check(len(archive.members) + 1, limits.ARCHIVES_DEEP, "archives in one another")
        members = _archive(archive._replace(name="")).infolist()
        unpacked = sum(member.file_size for member in members)
        limits.check(unpacked, limits.UNPACKED_BYTES, "bytes when unpacked")
    except (ValueError, RuntimeError, zipfile.BadZipFile) as error:
        findings.refuse(archive, f"cannot be read as a zip archive: {error}. Pack it again.")
        return
    listed = {}
    for member in members:
        inner = PureWindowsPath(member.filename)
        if inner.anchor or ".." in inner.parts:
            findings.refuse(archive, f"holds {member.filename}, outside its own folder. Repack it.")
        elif not member.is_dir() and not any(part.startswith(LITTER) for part in inner.parts):
            listed[inner.parts] = member
    # `a.zip` often holds a folder `a`.
    wrapped = all(parts[:-1][:1] == (archive.stem,) for parts in listed)
    for parts in sorted(listed, key=lambda parts: [natural(part) for part in parts]):
        member, child = listed[parts], name + "/".join(parts[wrapped:])
        way = (*archive.members, member.filename)
        file = File(child, archive.path, way, member.file_size, str(member.CRC))
        if file.suffix == "zip":
            yield from _in_archive(file, f"{child[:-4]}/", findings)
        else:
            yield file


@lru_cache(maxsize=4)
def _archive(file: File) -> zipfile.ZipFile:
    """Keep archives open: reading the directory of a large one takes as long as 100 slices."""
    return zipfile.ZipFile(file.open() if file.members else file.path)
