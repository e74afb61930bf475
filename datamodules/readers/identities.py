"""Who each scan's patient is, where it was taken, and which series stands for its study."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from .decoder import Decoder
from .entries import Entry
from .findings import Findings
from .scans import grouped
from .series import best_series
from .words import identifier, is_nobody

NO_SITE = "unspecified"

Key = tuple[str, str]
"""A name with its source: patient 7 of a sheet need not be PatientID 7."""


def name_patients(entries: Sequence[Entry]) -> None:
    """Join the scans that share a PatientID, or a patient in the layout, under one name."""
    pairs = grouped(entries, lambda entry: (entry.patient, entry.header.patient))
    ids = [in_header for _, in_header in pairs if in_header]
    is_everybodys = len(ids) > 2 and len(set(ids)) == 1
    people: DisjointSet[Key] = DisjointSet()
    spelling: dict[Key, str] = {}
    keys: dict[tuple[str, str], Key] = {}
    for pair in pairs:
        in_layout, in_header = pair
        names = {"layout": in_layout, "header": in_header}
        if is_everybodys or is_nobody(in_header):
            del names["header"]
        for source, name in names.items():
            if name:
                people.add(key := (source, name.casefold()))
                people.merge(keys.setdefault(pair, key), key)
                spelling.setdefault(key, name)
    called: dict[Key, str] = {}
    for pair, key in keys.items():
        name = called.setdefault(people[key], spelling[key])
        known_as = tuple(sorted({identifier(each) for _, each in people.subset(key)}))
        for entry in pairs[pair]:
            entry.patient, entry.known_as = name, known_as


def name_sites(entries: Sequence[Entry]) -> None:
    """Take sites from the layout if it gives any, else from the scanners' make and model."""
    machines = {(entry.header.scanner, entry.header.institution) for entry in entries}
    hospitals = grouped(machines, lambda machine: machine[0])
    # In the result tables, `all` pools the sites.
    spelling = {"all": "site all"}
    for entry in entries:
        scanner, institution = entry.header.scanner, entry.header.institution
        if len(hospitals[scanner]) > 1:
            scanner = f"{scanner} {institution}".strip()
        site = entry.site or scanner or NO_SITE
        entry.site = spelling.setdefault(site.casefold(), site)


def refuse_gaps(entries: Sequence[Entry], findings: Findings) -> None:
    """Refuse scans that lack what others have, rather than drop them or place them blindly."""
    for what, lacking in {
        "site": [entry for entry in entries if not entry.site],
        "split": [entry for entry in entries if not entry.split],
        "label or mask": [entry for entry in entries if not entry.has_truth],
    }.items():
        for entry in lacking if len(lacking) < len(entries) else ():
            findings.refuse(
                entry.labelled_by or entry, f"has no {what}, unlike others. Give it one."
            )


def one_series_a_study(entries: Sequence[Entry], decoder: Decoder) -> list[Entry]:
    """Keep one series of each study. Series that a manifest names one by one all stay."""
    series = [entry for entry in entries if entry.whole and entry.header.study]
    studies = grouped(series, lambda e: (e.row, e.patient, e.header.study, e.header.accession))
    for first, *others in studies.values():
        for other in others:
            first.give_label(other.label, other.labelled_by, decoder.findings)
    decoder.findings.stop_if_hopeless()
    best = best_series([[entry.scan for entry in study] for study in studies.values()], decoder)
    spare = {
        entry: entry.file.name
        for study, chosen in zip(studies.values(), best, strict=True)
        for entry in study
        if entry.scan is not chosen
    }
    decoder.findings.leave_out("further series of a study", spare.values())
    return [entry for entry in entries if entry not in spare]
