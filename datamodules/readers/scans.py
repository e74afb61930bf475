"""Files, gathered into scans whose slices run from head to feet."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from . import limits
from .decoder import Decoder
from .files import File
from .formats.decoding import read_header
from .formats.header import Header, height_of
from .words import is_nobody

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

DOCUMENTS = {
    *("csv", "doc", "docx", "json", "log", "md", "pdf", "tsv", "txt", "xls", "xlsx", "yaml", "yml"),
    *("bat", "chm", "css", "dll", "exe", "htm", "html", "ico", "inf", "ini", "ipynb", "jar", "js"),
    *("py", "sh", "xml"),
}
"""Extensions of what lies about in exports and is never a scan."""


class Frame(NamedTuple):
    """One slice in a file."""

    file: File
    header: Header
    number: int

    @property
    def name(self) -> str:
        return self.file.name if self.header.frames == 1 else f"{self.file.name}#{self.number}"

    @property
    def height(self) -> float | None:
        return height_of(self.header.planes[self.number]) if self.header.planes else None


Scan = list[Frame]
"""A DICOM series, a volume, or a picture by itself."""


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def read_headers(files: Iterable[File], decoder: Decoder) -> dict[File, Header]:
    """Return the header of each file that has one that can be read."""
    calls = [(file,) for file in files]
    found = zip(calls, decoder.map(read_header, calls), strict=True)
    return {file: Header._make(fields) for (file,), fields in found if fields}


def find_scans(files: Iterable[File], headers: dict[File, Header], decoder: Decoder) -> list[Scan]:
    """Gather the axial CT among these files, and count the rest as left out."""
    frames = []
    for file in files:
        if (header := headers.get(file)) and header.left_out:
            decoder.findings.leave_out(header.left_out, [file.name])
        elif header:
            decoder.findings.remark(header.assumed, [file.name] if header.assumed else [])
            frames += [Frame(file, header, number) for number in range(header.frames)]
    scans = [
        scan
        for together in grouped(frames, _series).values()
        for scan in _stacks(together, (_folder, _acquisition), decoder)
    ]
    for scan in scans:
        try:
            limits.check(len(scan), limits.SLICES_A_VOLUME, "slices in its series")
        except limits.LimitError as error:
            decoder.findings.refuse(scan[0].file, f"{error}. Split it, or move it away.")
    return scans


def _series(frame: Frame) -> Hashable:
    header = frame.header
    if not header.series:
        return frame.file
    # An anonymiser that blanks the ID may give everybody the same UIDs as well.
    return header.study, header.series, header.patient, is_nobody(header.patient) and _folder(frame)


def _folder(frame: Frame) -> str:
    return frame.file.folder


def _acquisition(frame: Frame) -> str:
    return frame.header.acquisition


def _stacks(
    frames: list[Frame], dividers: Sequence[Callable[[Frame], str]], decoder: Decoder
) -> list[Scan]:
    """Order a series. Where positions repeat it is several stacks: copies, or phases."""
    if len(frames) == 1:
        return [frames]
    heights = [frame.height for frame in frames]
    places: list[tuple[float, ...]] = [(-height,) for height in heights if height is not None]
    # Some anonymisers remove the positions, or set them all to zero.
    if len(places) < len(frames) or len(set(places)) == 1:
        places = [(frame.header.instance, frame.number) for frame in frames]
    if len(set(places)) < len(frames) and dividers:
        parts = grouped(frames, dividers[0]).values()
        return [scan for part in parts for scan in _stacks(part, dividers[1:], decoder)]
    if len(set(places)) == 1 and heights[0] is None:
        return [frames]
    kept: dict[tuple[float, ...], Frame] = {}
    for place, frame in zip(places, frames, strict=True):
        if kept.setdefault(place, frame) is not frame:
            decoder.findings.leave_out("second slices at one position in a series", [frame.name])
    return [[kept[place] for place in sorted(kept)]]
