"""From a run folder's trials to its tables and leaderboard."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..reports.claims import judge_claims
from ..reports.leaderboard import render_leaderboard
from ..reports.manifest import Manifest
from ..reports.scoring import score_board
from ..reports.tables import Tables
from .errors import InputError
from .gather import audit_csv, gather
from .run_folder import RunFolder


@dataclass(frozen=True)
class Outcome:
    """All that a run folder holds."""

    path: Path
    manifest: Manifest
    tables: Tables
    trained: int = 0
    failures: dict[str, BaseException] = field(default_factory=dict)
    """By trial ID."""

    @property
    def results(self) -> pd.DataFrame:
        return self.tables.results


def report(path: Path) -> Outcome:
    """Rebuild a run folder's tables and leaderboard from its saved trials."""
    folder = RunFolder(path)
    if not (path / "run.json").exists() or not (manifest := folder.manifest()):
        raise InputError(f"{path}: has no run.json. Name a folder that `covbench run` wrote.")
    with folder.locked():
        return publish(folder, manifest)


def publish(folder: RunFolder, manifest: Manifest) -> Outcome:
    gathered = [gather(folder, board) for board in manifest.boards]
    manifest = manifest.updated([board for board, _ in gathered])
    tables = Tables.concat(
        [judge_claims(board, score_board(board, tables)) for board, tables in gathered]
    )
    folder.write_manifest(manifest)
    for name, text in tables.as_csv():
        folder.write(name, text)
    folder.write("audit.csv", audit_csv(folder, manifest.boards))
    folder.write("leaderboard.html", render_leaderboard(manifest, tables))
    return Outcome(folder.path, manifest, tables)
