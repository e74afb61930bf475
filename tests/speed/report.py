"""Time the report of a run folder: a rebuild, a refresh, a repeat, and the page's opening.

    python tests/speed/report.py RUN [--fill] [--both-splits] [--keep FOLDER]

It works on a copy. `--fill` brings the boards to the size of `--methods all` without training, by
copying finished methods' records with noise; `--both-splits` copies each board under the other
split's name. The scores of such a copy mean nothing.
"""

import argparse
import resource
import shutil
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from covbench.benchmark.reporting import publish, refresh, report
from covbench.benchmark.run_folder import RunFolder
from covbench.benchmark.suite import load_suites
from covbench.datamodules.cache import digest

random = np.random.default_rng(0)


def noisy_copy(folder, row, name):
    trials = {}
    for trial_id, record in folder.records(row).items():
        tested = []
        for each in record.tested:
            scores = np.array(each.scores) + random.normal(0, 0.1, len(each.scores))
            tested.append(each.model_copy(update={"scores": scores.clip(0, 1).tolist()}))
        trials[new := digest(trial_id, name)] = row.trials[trial_id]
        folder.write_record(new, record.model_copy(update={"tested": tested}))
    return row.model_copy(update={"trials": trials})


def filled(folder, board):
    finished = {name: row for name, row in board.rows.items() if row.complete}
    models, rows = cycle(row for row in finished.values() if not row.shortcut), {}
    for position, (name, entry) in enumerate(load_suites(board.suite)[0].methods.items()):
        row = finished.get(name) or noisy_copy(folder, next(models), name)
        rows[name] = row.model_copy(update={"title": entry.title, "position": position})
    return board.model_copy(update={"rows": rows})


def twin(folder, board):
    rows = {name: noisy_copy(folder, row, "twin") for name, row in board.rows.items()}
    return board.model_copy(update={"split": "paper", "rows": rows})


@contextmanager
def timed(what):
    clock, processor = time.perf_counter(), time.process_time()
    yield
    print(f"{what}: {time.perf_counter() - clock:.2f} s, {time.process_time() - processor:.2f} CPU")


def opening_seconds(page):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        tab = browser.new_page()
        tab.goto(page.absolute().as_uri())
        # A callback of the second frame runs once the first has been drawn.
        drawn = "done => requestAnimationFrame(() => requestAnimationFrame(done))"
        return tab.evaluate(f"new Promise({drawn}).then(() => performance.now())") / 1000


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run", type=Path)
parser.add_argument("--fill", action="store_true")
parser.add_argument("--both-splits", action="store_true")
parser.add_argument("--keep", type=Path)
options = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    folder = RunFolder(shutil.copytree(options.run, options.keep or Path(scratch, "run")))
    manifest = folder.manifest()
    boards = [filled(folder, board) if options.fill else board for board in manifest.boards]
    boards += [twin(folder, board) for board in boards if options.both_splits]
    folder.write_manifest(manifest := manifest.model_copy(update={"boards": boards}))
    rows = [row for board in boards for row in board.rows.values()]
    print(f"{len(boards)} boards, {len(rows)} rows, {sum(len(row.trials) for row in rows)} trials")

    with timed("Rebuild"):
        report(folder.path)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    with timed("Publish with nothing changed"):
        publish(folder, manifest)
    (folder.path / "results.csv").unlink()
    with timed("Refresh with no board changed"):
        refresh(folder, manifest)
    largest = max(boards, key=lambda board: sum(len(row.trials) for row in board.rows.values()))
    with timed("Refresh with the board of most trials changed"):
        refresh(folder, manifest.updated([largest.model_copy(update={"title": "Changed"})]))
    page = folder.path / "leaderboard.html"
    print(f"Page: {page.stat().st_size / 1e6:.2f} MB, drawn in {opening_seconds(page):.2f} s")
