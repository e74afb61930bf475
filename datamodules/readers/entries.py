"""A scan with what its layout says about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from .files import File
from .findings import Findings
from .formats.header import Header
from .scans import Scan


@dataclass(eq=False, slots=True)
class Entry:
    """Filled in step by step: by a manifest or folders, then by a label sheet and by headers."""

    scan: Scan
    whole: bool
    """Whether it is a volume or a series, rather than a slice that somebody picked."""
    row: str = ""
    """The manifest's file and row, if it has one."""
    label: int | None = None
    labelled_by: str = ""
    unit: str = ""
    """Names the scan that it is, or is part of. Empty for a slice that stands alone."""
    part_of: str = ""
    """Names the scan of a slice with a label of its own, to stand in for its patient."""
    patient: str = ""
    site: str = ""
    split: str = ""
    mask: File | None = None
    mask_header: Header | None = None
    """Stands in for the mask file's own."""
    boxes: Sequence[Sequence[float]] | None = None
    """Left, top, width and height in pixels, from a COCO file."""
    drawn_on: Sequence[float] = ()
    """The picture's width and height, where the COCO file gives them."""
    known_as: tuple[str, ...] = ()
    """Every ID that its patient goes by."""

    def __post_init__(self) -> None:
        if self.whole:
            self.unit = self.scan[0].file.name

    def __str__(self) -> str:
        return self.row or str(self.file)

    @property
    def file(self) -> File:
        return self.scan[0].file

    @property
    def files(self) -> set[File]:
        return {frame.file for frame in self.scan} | ({self.mask} if self.mask else set())

    @property
    def header(self) -> Header:
        return self.scan[0].header

    @property
    def annotated(self) -> bool:
        return self.mask is not None or self.boxes is not None

    @property
    def has_truth(self) -> bool:
        return self.label is not None or self.annotated

    def give_label(self, label: int | None, source: str, findings: Findings) -> None:
        if label is None:
            return
        if self.label not in (None, label):
            cause = f"gives {self.file.name} another label than {self.labelled_by} does"
            findings.refuse(source, f"{cause}. Correct one of the two.")
        self.label, self.labelled_by = label, source


def is_whole(scan: Scan) -> bool:
    return len(scan) > 1 or scan[0].header.format != "picture"
