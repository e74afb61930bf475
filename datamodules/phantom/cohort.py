"""The phantom as a cohort."""

from pathlib import Path

from .. import boxes, cache, window
from ..cohort import Cohort, Slice, table
from .scans import phantom_scans


def phantom_cohort(seed: int = 0, patients: int = 50, slices: int = 4, size: int = 128) -> Cohort:
    """Return three sites of `patients` generated patients each, with lesion boxes."""

    def generate() -> list[Slice]:
        return [
            Slice(
                image=f"{scan.patient}/{z:03}",
                digest=cache.store(window.Window().apply(scan.hounsfield[z])),
                label=scan.label,
                site=scan.site,
                patient=scan.patient,
                scan=scan.patient,
                boxes=boxes.boxes_from_mask(scan.masks[z] > 0),
                width=size,
                height=size,
            )
            for scan in phantom_scans(seed, patients, slices, size)
            for z in range(slices)
        ]

    sources = [
        *sorted(Path(__file__).parent.glob("*.py")),
        Path(boxes.__file__),
        Path(window.__file__),
    ]
    code = [cache.file_digest(source) for source in sources]
    rows = cache.remember(cache.digest(code, seed, patients, slices, size), generate)
    return Cohort("phantom", table(map(Slice._make, rows)), origin="phantom")
