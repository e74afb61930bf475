"""From entries to a cohort's table: choose the slices, decode them, and label them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from ..cohort import Boxes, Slice, table
from .annotations import slice_boxes
from .decoder import Call, Decoder
from .entries import Entry
from .findings import Findings
from .formats.decoding import store_pixels
from .formats.intensity import HOUNSFIELD, OFFSETS
from .options import Options
from .scans import Frame, Scan, grouped
from .series import Shares, evenly, measure, with_lung

UNLABELLED = -1


def read_slices(entries: Sequence[Entry], options: Options, decoder: Decoder) -> pd.DataFrame:
    """Return the table, with a further column `known_as` for every ID of a slice's patient."""
    findings = decoder.findings
    chosen = choose(entries, options.slices, lambda frames: measure(frames, decoder), findings)
    decoded = _decode([frame for frames in chosen.values() for frame in frames], options, decoder)
    annotated = {e: frames for e, frames in chosen.items() if e.annotated}
    sizes = {name: (height, width) for name, (_, height, width, *_) in decoded.items()}
    boxes = slice_boxes(annotated, sizes, decoder) if annotated else {}
    findings.stop_if_problems()
    slices, known_as = [], []
    for entry, frames in chosen.items():
        for name in (frame.name for frame in frames):
            digest, height, width, _, encoding = decoded[name]
            # Data sets come with masks for the ill alone.
            own = boxes.get(name, [] if boxes and entry.label == 0 else None)
            label = _label(entry, own, findings)
            about = entry.site, entry.patient, entry.unit or entry.part_of, entry.split
            slices.append(Slice(name, digest, label, *about, own, width, height, encoding))
        known_as += [entry.known_as] * len(frames)
    findings.stop_if_problems()
    return table(slices).assign(known_as=pd.Series(known_as, dtype=object))


def choose(
    entries: Sequence[Entry],
    count: int,
    lungs: Callable[[Iterable[Frame]], Shares],
    findings: Findings,
) -> dict[Entry, Scan]:
    """Thin out each scan that has one label. Where masks label the slices, all are kept."""
    single = (e for e in entries if count and e.unit and (e.label is not None or not e.annotated))
    thinned = [
        (parts[0].whole, frames)
        for parts in grouped(single, lambda entry: entry.unit).values()
        if (frames := [frame for part in parts for frame in part.scan])
        and (parts[0].whole or len(frames) > count)
    ]
    shares = lungs(frame for _, frames in thinned for frame in frames)
    spare: set[str] = set()
    for whole, frames in thinned:
        # Pictures may be windowed or masked in any way, so finding no lung in them proves nothing.
        lung = with_lung(frames, shares) or ([] if whole else frames)
        kept = {frame.name for frame in evenly(lung, count)}
        others = [frame.name for frame in frames if frame.name not in kept]
        spare.update(others)
        if kept:
            findings.leave_out(f"slices besides up to {count} with lung in each scan", others)
        else:
            findings.leave_out("scans that show no lung; --slices 0 keeps them", others[:1])
    kept_frames = {
        e: [f for f in e.scan if f.name not in spare] if spare else e.scan for e in entries
    }
    return {entry: frames for entry, frames in kept_frames.items() if frames}


def decoding_calls(frames: Scan, options: Options) -> tuple[list[Scan], list[Call], bool]:
    """Return the frames by file, a call for each file, and whether the calls are risky."""
    by_file = [
        sorted(own, key=lambda f: f.number) for own in grouped(frames, lambda f: f.file).values()
    ]
    calls: list[Call] = [
        (own[0].file, own[0].header.recipe, [frame.number for frame in own], options.window)
        for own in by_file
    ]
    return by_file, calls, any(frame.header.compressed for frame in frames)


def _decode(frames: Scan, options: Options, decoder: Decoder) -> dict[str, Any]:
    by_file, calls, risky = decoding_calls(frames, options)
    decoded = {
        frame.name: result
        for own, results in zip(by_file, decoder.map(store_pixels, calls, risky), strict=True)
        for frame, result in zip(own, results or (), strict=False)
    }
    scales = grouped(decoded, lambda name: decoded[name][3])
    for scale, names in scales.items():
        if scale in OFFSETS and scale != HOUNSFIELD:
            decoder.findings.remark(f"Slices whose values were recognised as {scale}", names)
        elif scale not in OFFSETS and (len(scales) > 1 or options.window != Options().window):
            decoder.findings.remark(f"Slices that came scaled to {scale} keep their window", names)
    return decoded


def _label(entry: Entry, boxes: Boxes | None, findings: Findings) -> int:
    if entry.label is None:
        return UNLABELLED if boxes is None else int(bool(boxes))
    # An ill patient's scan has healthy slices, but a slice's own label must agree with its mask.
    if boxes is not None and bool(boxes) != entry.label and (boxes or not entry.unit):
        cause = "negative, but lesions are marked" if boxes else "positive, but no lesion is marked"
        remedy = "Correct the label or the marks, or give no labels and let the marks decide."
        findings.refuse(entry, f"{entry.file.name} is labelled {cause}. {remedy}")
    return entry.label
