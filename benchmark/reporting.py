"""From a run folder's trials to its tables, pages and exports."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..datamodules import cache
from ..reports.exports import exports
from ..reports.gallery import render_gallery
from ..reports.leaderboard import render_page
from ..reports.manifest import Board, Manifest
from ..reports.panels import board_slugs, make_panels
from ..reports.section import Section
from ..reports.standings import standings
from ..reports.tables import COLUMNS, FILES, Tables
from .gather import AUDIT_COLUMNS, audit_csv, gather
from .merging import merge
from .pictures import Album
from .run_folder import EXPORTS, REPORTS, Receipt, RunFolder
from .scored import SavedBoard

Shown = tuple[Board, Section]


@dataclass(frozen=True)
class Outcome:
    """All that a run folder holds."""

    path: Path
    manifest: Manifest
    scores: Tables
    """Every table but the per-image ones."""
    trained: int = 0
    failures: dict[str, BaseException] = field(default_factory=dict)
    """By trial ID."""

    @property
    def results(self) -> pd.DataFrame:
        return self.scores.results

    @cached_property
    def tables(self) -> Tables:
        """Every table. The per-image ones are read from the folder now, which takes seconds."""
        parts = Tables.concat([self.gathered(board) for board in self.manifest.boards])
        return self.scores.with_per_image(parts)

    def gathered(self, board: Board) -> Tables:
        """Return one board's per-image tables."""
        folder, complete = RunFolder(self.path), {n: r for n, r in board.rows.items() if r.complete}
        board = board.model_copy(update={"rows": complete})
        return gather(folder, board, folder.layout(board.layout))[1]


def report(path: Path, *more: Path, out: Path | None = None) -> Outcome:
    """Rebuild a run folder's reports from its saved trials, or merge run folders into `out`."""
    folder = RunFolder(out or path)
    with ExitStack() as stack:
        if more or (out and out.resolve() != path.resolve()):
            manifest = stack.enter_context(merge([path, *more], out))
        else:
            folder.existing_manifest()
            stack.enter_context(folder.locked())
            manifest = folder.existing_manifest()
        return _write_reports(folder, manifest, _saved(folder, manifest), afresh=True)


def publish(folder: RunFolder, manifest: Manifest) -> Outcome:
    """Bring every report in a locked folder up to date. If all are, that costs a look at them."""
    saved = _saved(folder, manifest)
    if _published(folder, manifest, saved):
        shown = [recalled for each in saved if (recalled := each.recalled())]
        if len(shown) == len(saved):
            folder.write_manifest(_counted(manifest, shown))
            return _outcome(folder, manifest, shown)
    return _write_reports(folder, manifest, saved, afresh=False)


def refresh(folder: RunFolder, manifest: Manifest) -> None:
    """Bring `run.json` and the leaderboard of a locked folder up to date, while a run goes on.

    Only boards on which a method has finished are scored again. The other reports are removed,
    so that none outlives the trials that it was made from; `publish` writes them.
    """
    saved = _saved(folder, manifest)
    if _published(folder, manifest, saved):
        return
    folder.remove_reports(but="leaderboard.html")
    shown = [
        each.recalled() or each.score(*each.gather(folder.layout(each.planned.layout)))
        for each in saved
    ]
    counted = _counted(manifest, shown)
    page = render_page(counted, make_panels(counted, [section for _, section in shown]))
    folder.write_manifest(counted)
    folder.write("leaderboard.html", page)


def _write_reports(
    folder: RunFolder, manifest: Manifest, saved: Sequence[SavedBoard], afresh: bool
) -> Outcome:
    key, album, shown, gallery = _key(manifest, saved), Album(), [], {}
    # Board by board: the per-image tables of a full run would take gigabytes together.
    with ExitStack() as stack:
        files = {name: stack.enter_context(folder.writing(name)) for name in (*FILES, "audit.csv")}
        for file, columns in zip(files.values(), (*COLUMNS.values(), AUDIT_COLUMNS), strict=True):
            file.write(",".join(columns) + "\n")
        for each, slug in zip(saved, board_slugs(manifest), strict=True):
            layout = folder.layout(each.planned.layout)
            board, tables = each.gather(layout)
            board, section = (None if afresh else each.recalled()) or each.score(board, tables)
            tables = section.tables.with_per_image(tables)
            for name, text in tables.as_csv(header=False):
                files[name].write(text)
            files["audit.csv"].write(audit_csv(board, layout))
            ranking = next(iter(standings(board, tables)), None)
            gallery[slug] = board, album.strips(board, layout, ranking, tables)
            shown.append((board, section))
        outcome = _outcome(folder, manifest, shown)
        folder.remove_reports(but="leaderboard.html")
        folder.write_manifest(outcome.manifest)
    panels = make_panels(outcome.manifest, [section for _, section in shown])
    folder.write("leaderboard.html", render_page(outcome.manifest, panels))
    folder.write("gallery.html", render_gallery(gallery))
    exported = {f"{EXPORTS}/{name}": text for name, text in exports(panels)}
    folder.write_exports(exported)
    digests = {name: folder.digest(name) for name in (*REPORTS, *exported)}
    folder.write_receipt(Receipt(key=key, files=digests, missing_pictures=sorted(album.missing)))
    return outcome


def _saved(folder: RunFolder, manifest: Manifest) -> list[SavedBoard]:
    return [SavedBoard(folder, board, manifest.budget) for board in manifest.boards]


def _key(manifest: Manifest, saved: Sequence[SavedBoard]) -> str:
    boards = [(each.key, each.trials) for each in saved]
    return cache.digest(manifest.model_dump(exclude={"boards"}), boards)


def _published(folder: RunFolder, manifest: Manifest, saved: Sequence[SavedBoard]) -> bool:
    """Tell whether every report is there, untouched, and as it would be written now."""
    receipt = folder.receipt()
    return (
        receipt is not None
        and receipt.key == _key(manifest, saved)
        and all(folder.digest(name) == written for name, written in receipt.files.items())
        and not any(map(cache.has, receipt.missing_pictures))
    )


def _counted(manifest: Manifest, shown: Sequence[Shown]) -> Manifest:
    return manifest.model_copy(update={"boards": [board for board, _ in shown]})


def _outcome(folder: RunFolder, manifest: Manifest, shown: Sequence[Shown]) -> Outcome:
    scores = Tables.concat([section.tables for _, section in shown])
    return Outcome(folder.path, _counted(manifest, shown), scores)
