"""What folder and file names say: classes, splits, patients and masks."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from . import words
from .decoder import Decoder
from .entries import Entry, is_whole
from .files import File
from .findings import Findings
from .options import Options
from .scans import find_scans, grouped, read_headers

Folders = tuple[str, ...]


def folder_entries(files: Sequence[File], decoder: Decoder) -> list[Entry]:
    """Return an entry for each scan among these files, with the mask that is named after it."""
    findings, headers = decoder.findings, read_headers(files, decoder)
    shared = _shared_depth({tuple(file.folder.split("/")) for file in headers})
    masks = {
        file
        for file, header in headers.items()
        if header.format in ("NIfTI", "picture")
        and any(map(_says_mask, (*file.folder.split("/")[shared:], file.stem)))
    }
    scans = find_scans((file for file in files if file not in masks), headers, decoder)
    entries = [Entry(scan, is_whole(scan)) for scan in scans]
    subjects = grouped(sorted(masks), lambda mask: _subject(f"{mask.folder}/{mask.stem}"))
    for entry in entries if masks else ():
        own = entry.file.stem if len(entry.scan) == entry.header.frames else ""
        found = subjects.get(_subject(f"{entry.file.folder}/{own}"), [])
        entry.mask = next(iter(found), None)
        if len(found) > 1:
            findings.refuse(entry, f"has two masks, {found[0]} and {found[1]}. Keep one.")
    unused = masks - {entry.mask for entry in entries}
    findings.leave_out("masks that match no image", sorted(mask.name for mask in unused))
    return entries


def apply_folders(entries: list[Entry], options: Options, findings: Findings) -> list[Entry]:
    """Take labels, patients and splits from folders. Return the entries that have a place."""
    paths = {entry: _telling(entry.file.folder) for entry in entries}
    shared = _shared_depth(set(paths.values()))
    depth, labels = _classes(set(paths.values()), shared, options)
    if not labels:
        _name_patients({entry: ((), path[shared:]) for entry, path in paths.items()})
        return entries
    inside = {entry: path for entry, path in paths.items() if len(path) > depth}
    for entry in inside:
        if options.blind:
            entry.label = labels.get(inside[entry][depth])
            continue
        # A series may have been dealt into several folders.
        for file in {frame.file.folder: frame.file for frame in entry.scan}.values():
            name = "".join(_telling(file.folder)[depth : depth + 1])
            folder = str(file).removesuffix(file.name.rpartition(f"{name}/")[2])
            entry.give_label(labels.get(name), folder, findings)
            if name not in labels and not options.labels:
                findings.refuse(folder, words.unknown_label(name))
    _name_patients({e: (path[shared:depth], path[depth + 1 :]) for e, path in inside.items()})
    if options.labels or options.blind:
        return entries
    outside = (entry.file.name for entry in entries if entry not in inside)
    findings.leave_out("scans outside the class folders", outside)
    return list(inside)


def without_previews(entries: Sequence[Entry], findings: Findings) -> list[Entry]:
    """Leave out the JPEG copies that exports put beside a patient's DICOM or NIfTI files."""
    # A picture that has a manifest's row to itself is meant.
    scanned = {e.row or e.patient for e in entries if e.header.format != "picture"} - {""}
    previews = {
        entry: entry.file.name
        for entry in entries
        if entry.header.format == "picture" and (entry.row or entry.patient) in scanned
    }
    findings.leave_out("pictures beside a patient's DICOM or NIfTI scan", previews.values())
    return [entry for entry in entries if entry not in previews]


def _classes(paths: set[Folders], shared: int, options: Options) -> tuple[int, dict[str, int]]:
    """Return the first depth with folders of both classes, and their labels."""
    for depth in range(shared, max(map(len, paths), default=0)):
        names = {path[depth] for path in paths if len(path) > depth}
        labels = options.meanings(list(names))
        # Unless they stand alone at the top, folders called 0 and 1 are patients or series.
        numbered = all(map(str.isdigit, labels)) and not options.positive
        if len(set(labels.values())) == 2 and not (numbered and (depth > shared or len(names) > 2)):
            return depth, labels
    return 0, {}


def _name_patients(places: dict[Entry, tuple[Folders, Folders]]) -> None:
    """Take patients from the folders above or below the class. They are never taken for sites."""
    tops = grouped(places, lambda entry: places[entry][0]).values()
    # Folders above that each hold both classes are more likely hospitals than patients.
    mixed = all(len({entry.label for entry in top}) > 1 for top in tops)
    named = {}
    for entry, (above, below) in places.items():
        splits = (words.SPLITS.get(words.word(part)) for part in entry.file.folder.split("/"))
        entry.split = entry.split or next(filter(None, splits), "")
        if entry.whole and not entry.header.series and _subject(entry.file.stem):
            below = (*below, entry.file.stem)
        if names := (below or above) if mixed else (above or below):
            named[entry] = names[0]
        if not entry.whole and not entry.row and (below or (above and not mixed)):
            entry.unit = entry.file.folder
    # Where a folder holds many PatientIDs it is a batch, and the IDs are the patients.
    ids = {entry.header.patient for entry in named} - {""}
    in_batches = len(ids) > 2 * len({name for e, name in named.items() if e.header.patient})
    for entry, name in named.items():
        if not (in_batches and entry.header.patient):
            entry.patient = entry.patient or name


def _shared_depth(paths: Iterable[Folders]) -> int:
    """Count the folders that lie above everything, and so tell nothing apart."""
    alike = [len(set(level)) == 1 for level in zip(*paths, strict=False)]
    return [*alike, False].index(False)


@lru_cache(maxsize=4096)
def _telling(folder: str) -> Folders:
    """Return the folders on a path that may name a class or a patient."""
    parts = [(part, words.word(part)) for part in folder.split("/") if part]
    return tuple(p for p, w in parts if w not in words.SPLITS and not words.IMAGE.fullmatch(w))


@lru_cache(maxsize=4096)
def _says_mask(name: str) -> bool:
    return any(map(words.MASK.fullmatch, _tokens(name)))


def _subject(path: str) -> tuple[str, ...]:
    """Return a path without the words that tell a mask from its image."""
    generic = rf"{words.IMAGE.pattern}|{words.MASK.pattern}|lesions?|infection"
    return tuple(token for token in _tokens(path) if not re.fullmatch(generic, token))


def _tokens(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())
