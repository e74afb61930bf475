"""Pictures, on a small cohort whose worst errors and copies are planted."""

import base64
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from covbench.benchmark.layout import Layout
from covbench.benchmark.record import Fitted, Record
from covbench.benchmark.record import Tested as Outputs
from covbench.benchmark.reporting import publish
from covbench.benchmark.run_folder import RunFolder
from covbench.datamodules import cache
from covbench.datamodules.audit.screening import screen
from covbench.datamodules.cohort import Cohort, Slice, table
from covbench.datamodules.protocols import CrossValidation
from covbench.reports import Board, Manifest
from covbench.reports.manifest import Row

BOX, FOUND = [0.25, 0.5, 0.75, 1.0], [0.2, 0.4, 0.7, 0.9]
WRONG = {"secret-3": 0.2, "secret-5": 0.01, "secret-4": 0.99}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Slice N is noise around the grey level 10 N; the last is the first under the other label."""
    monkeypatch.setenv("COVBENCH_CACHE", str(tmp_path / "cache"))
    noise = np.random.default_rng(0).integers(0, 9, (21, 32, 64))
    digests = [cache.store((10 * n + noise[n]).astype(np.uint8)) for n in (*range(21), 0)]
    slices = [
        Slice(f"secret-{n}", digest, n % 2, "site", f"secret-{n}", "", "", [BOX] * (n % 2), 64, 32)
        for n, digest in enumerate(digests)
    ]
    cohort = screen(Cohort("cohort", table(slices)), "patient")
    (experiment,) = CrossValidation(folds=2).experiments(cohort)
    folder = RunFolder(tmp_path / "run")
    folder.write_layout("layout", Layout.of(experiment))
    for fold in experiment.folds:
        tested = cohort.slices.iloc[fold.test]
        scores = tested["image"].map(WRONG).fillna(tested["label"]).tolist()
        outputs = Outputs(scores=scores, boxes=[[[*FOUND, s]] for s in scores], seconds=1)
        record = Record(fitted=Fitted(), training_seconds=1, tested=[outputs])
        folder.write_record(str(fold.index), record)
    settings = {"augment": True, "crop": 0}
    rows = {"m": Row(title="m", settings=settings, trials={"0": [(0, 0)], "1": [(0, 1)]})}
    keys = {"suite": "s", "dataset": "cohort", "split": "patient", "protocol": experiment.kind}
    return folder, Manifest(budget="quick", boards=[Board(**keys, layout="layout", rows=rows)])


def strips(folder):
    """Return the HTML under each heading of the gallery, by the heading's first words."""
    parts = (folder.path / "gallery.html").read_text(encoding="utf-8").split("<h4>")[1:]
    return {re.match("[^:(<]*", part)[0].strip(): part for part in parts}


def shown(strip):
    """Tell each picture's slice by its grey level."""
    files = (io.BytesIO(base64.b64decode(each)) for each in re.findall('base64,([^"]+)', strip))
    return [int(np.mean(Image.open(file)) // 10) for file in files]


def test_the_gallery_shows_errors_boxes_copies_and_da14_and_nothing_else_does(run):
    folder, manifest = run
    publish(folder, manifest)
    found = strips(folder)
    assert shown(found["Most confident misses"]) == [5, 3]
    assert shown(found["Most confident false alarms"]) == [4]
    assert shown(found["2 slices show 1 picture under both labels. They are left out."]) == [0, 0]
    assert len(shown(found["DA-14"])) == 15
    assert 'class="true" d="M0.250 0.500H0.750V1.000H0.250z"' in found["Detections"]
    assert 'class="found" d="M0.200 0.400H0.700V0.900H0.200z"' in found["Detections"]
    for path in (folder.path / "leaderboard.html", *folder.path.glob("exports/*/*")):
        assert not re.search("secret|base64", path.read_text(encoding="utf-8"))


def test_without_the_cache_the_report_is_whole_and_the_pictures_return_with_it(run, tmp_path):
    folder, manifest = run
    (tmp_path / "cache").rename(tmp_path / "away")
    assert len(publish(folder, manifest).results)
    assert "secret-5" in strips(folder)["Most confident misses"]
    assert not shown(strips(folder)["Most confident misses"])
    shutil.copytree(tmp_path / "away", tmp_path / "cache", dirs_exist_ok=True)
    publish(folder, manifest)
    assert shown(strips(folder)["Most confident misses"]) == [5, 3]
