import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pydicom
import pytest
from PIL import Image
from typer.testing import CliRunner

from covbench.benchmark import InputError, Request, execute, make_plan
from covbench.benchmark.cli import app
from covbench.datamodules import cache, read_cohorts

FORMATS = ("png", "dicom", "nifti")
TINY = {"budget": "smoke", "workers": 1, "overrides": ["steps=2"]}


def data(*arguments):
    return CliRunner().invoke(app, ["data", *map(str, arguments)], catch_exceptions=False).stdout


def phantom(out, kind, seed=0):
    data(
        "phantom",
        out,
        "--format",
        kind,
        "--patients",
        4,
        "--slices",
        2,
        "--size",
        64,
        "--seed",
        seed,
    )
    return out


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    return {kind: phantom(tmp_path_factory.mktemp(kind), kind) for kind in FORMATS}


def hospital(folder, first_id, seed):
    """Write an export whose folders are named after its patients, and a sheet beside it."""
    source = phantom(folder.with_name(f"phantom-{seed}"), "dicom", seed)
    sheet = pd.read_csv(source / "labels.csv")
    for number, name in enumerate(sheet["Patient ID"], first_id):
        (own := folder / f"Roe_Jane{number}").mkdir(parents=True)
        for path in (source / name).iterdir():
            file = pydicom.dcmread(path)
            file.PatientID, file.PatientName = f"MRN{number}", "Quixote^Alonso"
            file.StudyDate, file.PatientBirthDate = "20200317", "19470929"
            file.InstitutionName, file.Manufacturer = "Sancho Clinic", "Maker"
            file.save_as(own / path.name)
    sheet["Patient ID"] = [f"MRN{first_id + number}" for number in range(len(sheet))]
    sheet.to_excel(folder.with_suffix(".xlsx"), index=False)
    return folder, folder.with_suffix(".xlsx")


def test_the_phantom_is_the_same_in_every_format_and_never_real(exports):
    png, dicom, nifti = (read_cohorts(exports[kind])[0] for kind in FORMATS)
    for cohort in (png, dicom, nifti):
        assert (cohort.origin, len(cohort), len(cohort.sites)) == ("phantom", 24, 3)
        columns = ["digest", "label", "patient"]
        assert cohort.slices[columns].equals(png.slices[columns])
    assert nifti.slices["boxes"].equals(png.slices["boxes"])


@pytest.mark.parametrize("kind", FORMATS)
def test_converted_scans_read_back_the_same(exports, tmp_path, kind):
    data("convert", exports[kind], tmp_path)
    (before,), (after,) = read_cohorts(exports[kind]), read_cohorts(tmp_path)
    columns = ["digest", "label", "patient", "site", "boxes"]
    assert after.slices[columns].equals(before.slices[columns])
    assert (after.level, after.origin) == (before.level, before.origin)
    for out in (tmp_path, exports[kind] / "inside"):
        with pytest.raises(InputError):
            data("convert", exports[kind], out)


def test_nothing_is_written_among_the_scans(exports):
    folder = exports["png"]
    with pytest.raises(InputError, match="lies inside"):
        data("convert", folder / "manifest.csv", folder / "converted")
    with pytest.raises(InputError, match="lies inside"):
        data("inspect", folder, "--contact-sheet", folder / "images/sheet.png")


def test_a_converted_id_is_text_to_a_spreadsheet(exports, tmp_path):
    shutil.copytree(exports["png"], tmp_path / "in")
    sheet = tmp_path / "in/manifest.csv"
    sheet.write_text(sheet.read_text().replace(",site-a-000,", ",=1+1,"))
    data("convert", tmp_path / "in", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/manifest.csv")["patient"][0] == "'=1+1"
    assert read_cohorts(tmp_path / "out")[0].slices["patient"][0] == "=1+1"


def test_inspect_needs_no_torch(exports):
    script = "import sys; from covbench.benchmark.cli import app; app(standalone_mode=False);"
    command = [sys.executable, "-c", f"{script} assert 'torch' not in sys.modules"]
    arguments = ["data", "inspect", exports["dicom"], "--json"]
    found = json.loads(
        subprocess.run([*command, *arguments], capture_output=True, check=True).stdout
    )
    (cohort,) = found["cohorts"]
    assert (cohort["patients"], cohort["labels"]) == (12, {"negative": 12, "positive": 12})
    assert found["suites"]["multisite"]["runs_on"] == ["phantom"]
    assert "masks or boxes" in found["suites"]["nia"]["skipped"][0]
    assert np.asarray(Image.open(found["contact_sheet"])).std() > 30


def test_inspect_shows_unlabelled_scans(exports):
    shown = data("inspect", exports["dicom"] / "site-a-000")
    assert "unlabelled" in shown
    assert "seven-layer cannot run without labels" in shown


def test_external_validation_leaks_neither_patients_nor_names(tmp_path):
    ours, our_sheet = hospital(tmp_path / "Dulcinea", first_id=7100, seed=1)
    theirs, their_sheet = hospital(tmp_path / "Rocinante", first_id=7111, seed=2)
    # One patient is in both by ID, and one picture under two IDs.
    copy = pydicom.dcmread(theirs / "Roe_Jane7113/IM0000")
    copy.PixelData = pydicom.dcmread(ours / "Roe_Jane7100/IM0000").PixelData
    copy.save_as(theirs / "Roe_Jane7113/IM0000")
    request = Request(
        suite="seven-layer",
        methods=["max-pooling"],
        data=[ours],
        labels=our_sheet,
        test_data=theirs,
        test_labels=their_sheet,
        out=tmp_path / "run",
        **TINY,
    )
    outcome = execute(make_plan(request))
    boards = {board.dataset: board for board in outcome.manifest.boards}
    assert set(boards) == {"cohort", "cohort to external"}
    external = boards["cohort to external"]
    assert (external.protocol, external.level, external.origin) == (
        "fixed-split",
        "patient",
        "user",
    )
    assert sum("left out" in note for note in external.notes) == 2
    folds = outcome.tables.where(dataset=external.dataset).folds
    ids = folds["patient"].str[-4:].astype(int).groupby(folds["role"]).agg(set)
    assert (ids["train"], ids["test"]) == (set(range(7101, 7111)), set(range(7111, 7123)))

    from_headers = [b"Quixote", b"20200317", b"19470929", b"Sancho"]
    identifying = [b"Roe_Jane", b"MRN71", b"Dulcinea", b"Rocinante", tmp_path.name.encode()]
    written = [path for root in (request.out, cache.folder("slices")) for path in root.rglob("*.*")]
    for path in written:
        assert not any(secret in path.read_bytes() for secret in from_headers), path
    sent = ["leaderboard.html", "results.csv", "comparisons.csv", "run.json"]
    for path in (*(request.out / name for name in sent), *request.out.glob("trials/*")):
        assert not any(secret in path.read_bytes() for secret in identifying), path
    assert b"MRN71" in (request.out / "predictions.csv").read_bytes()


def test_testing_on_the_training_data_is_not_offered(exports):
    request = Request(
        suite="seven-layer", data=[exports["png"]], test_data=exports["nifti"], **TINY
    )
    plan = make_plan(request)
    assert [planned.board.dataset for planned in plan.boards] == ["phantom"]
    assert "skipped on phantom to phantom" in plan.skipped[0]


def test_a_detector_transfers_to_the_external_cohort(exports, tmp_path):
    sheet = phantom(tmp_path, "nifti", seed=3) / "manifest.csv"
    sheet.write_text(sheet.read_text().replace(",site-", ",other-"))
    plan = make_plan(Request(suite="nia", data=[exports["nifti"]], test_data=tmp_path, **TINY))
    cohort, folds = plan.boards[0].layout.restore()
    patients = cohort.slices["patient"].str.contains("other-").to_numpy()
    for fold in folds:
        assert (patients[fold.train].any(), patients[fold.test].all()) == (False, True)
    assert sum(len(fold.test) for fold in folds) == 24
    assert plan.boards[0].board.level == "slice"


def test_a_changed_file_invalidates_the_trials_that_used_it(exports, tmp_path):
    shutil.copytree(exports["png"], tmp_path, dirs_exist_ok=True)

    def trials():
        plan = make_plan(Request(suite="nia", methods=["faster-rcnn"], data=[tmp_path], **TINY))
        return {
            each.board.dataset: [*each.board.rows["faster-rcnn"].trials] for each in plan.boards
        }

    before, path = trials(), tmp_path / "images/site-c-000/000.png"
    Image.open(path).point(lambda grey: grey // 2).save(path)
    for dataset, ids in trials().items():
        assert (ids != before[dataset]) == ("site-c" in dataset)
    assert len(before) == 6


def test_users_cohorts_are_numbered_not_named(tmp_path):
    folders = [hospital(tmp_path / name, 7100, seed)[0] for seed, name in enumerate("ab")]
    request = Request(
        suite="seven-layer", data=[*folders, folders[0]], labels=tmp_path / "a.xlsx", **TINY
    )
    assert [planned.board.dataset for planned in make_plan(request).boards] == [
        "cohort",
        "cohort-2",
    ]
