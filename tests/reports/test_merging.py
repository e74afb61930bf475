import pandas as pd
import pytest
from typer.testing import CliRunner

from covbench.benchmark import InputError
from covbench.benchmark.cli import app
from covbench.benchmark.reporting import report

DENSE, RES, SHORTCUT = "densenet121-scratch", "resnet34-scratch", "shortcut-histogram"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "merged"


def contents(*folders):
    return {p: p.is_file() and p.read_bytes() for f in folders for p in f.path.rglob("*")}


def same_results(merged, rebuilt, *suites):
    for name in ("results", "comparisons"):
        whole = getattr(rebuilt.scores, name)
        expected = pd.concat([whole[whole["suite"] == suite] for suite in suites])
        pd.testing.assert_frame_equal(getattr(merged.scores, name), expected.reset_index(drop=True))


def retrained(folder, method, **values):
    """Give a row other trial IDs, as other code or settings would."""
    manifest = folder.manifest()
    rows = manifest.boards[0].rows
    for trial_id in rows[method].trials:
        (folder.path / f"trials/{trial_id}.json").rename(folder.path / f"trials/x{trial_id}.json")
    trials = {f"x{trial_id}": folds for trial_id, folds in rows[method].trials.items()}
    rows[method] = rows[method].model_copy(update={"trials": trials} | values)
    folder.write_manifest(manifest)
    return folder


def test_shards_give_the_whole_run_though_some_files_are_torn(part_of, out, rebuilt):
    shards = [part_of(f"shard-{i}", row={"hardware": f"machine {i}"}) for i in range(3)]
    for place, path in enumerate(sorted(shards[0].path.glob("trials/*"))):
        torn, missing = (shards[(place + i) % 3].path / "trials" / path.name for i in (1, 2))
        torn.write_bytes(torn.read_bytes()[:50])
        missing.unlink()
    next(shards[2].path.glob("layouts/*")).write_text("{")
    before = contents(*shards)

    partial = report(shards[0].path, shards[1].path, out=out)
    assert partial.manifest.boards[0].incomplete
    merged = report(shards[2].path, out=out)
    same_results(merged, rebuilt, "chexnet")
    assert contents(*shards) == before
    same_results(report(out), rebuilt, "chexnet")


def test_a_row_names_each_machine_that_trained_a_part_of_it(part_of, out):
    shards = [part_of(name, row={"hardware": name}) for name in ("cpu", "gpu", "idle")]
    trials = shards[0].manifest().boards[0].rows[RES].trials
    (shards[0].path / f"trials/{next(iter(trials))}.json").unlink()
    rows = report(*(shard.path for shard in shards), out=out).manifest.boards[0].rows
    assert (rows[RES].hardware, rows[DENSE].hardware) == ("cpu / gpu", "cpu")


def test_methods_and_suites_of_several_machines_are_paired(part_of, out, rebuilt):
    laptop = part_of("laptop", methods=[RES, "shortcut-majority", SHORTCUT])
    cluster = part_of("cluster", methods=[DENSE, SHORTCUT], versions={"covbench": "9"})
    retrained(cluster, SHORTCUT, hardware="a GPU")
    folders = [laptop.path, cluster.path, part_of("detectors", "nia").path]
    done = CliRunner().invoke(app, ["report", *map(str, folders), "--out", str(out)])
    assert done.exit_code == 0
    merged = report(out)
    same_results(merged, rebuilt, "chexnet", "nia")
    assert merged.manifest.versions["covbench"] == "0.1.0 / 9"


@pytest.mark.parametrize(
    "absent", [{"left_out": "no weights.", "trials": {}}, {"trials": {"x": []}}]
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_row_that_never_started_gives_way(part_of, out, rebuilt, absent, order):
    folders = [part_of("trained").path, part_of("not", methods=[RES], row=absent).path]
    same_results(report(*folders[::order], out=out), rebuilt, "chexnet")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"board": {"folds_digest": "other"}}, "the folds in .*a and .*b differ"),
        ({"board": {"data_digest": "other"}}, "the data in .*a and .*b differ"),
        ({"budget": "paper"}, "a holds a quick run and .*b a paper run"),
    ],
)
def test_what_cannot_be_paired_is_refused_before_anything_is_written(part_of, out, values, words):
    with pytest.raises(InputError, match=words):
        report(
            part_of("a", methods=[DENSE]).path, part_of("b", methods=[RES], **values).path, out=out
        )
    assert not out.exists()


@pytest.mark.parametrize(
    ("method", "values", "words"),
    [
        (RES, {"settings": {"steps": 1}}, "settings differ"),
        (RES, {}, "training code or threads differ"),
        (SHORTCUT, {"seed": 1}, "seed differs"),
    ],
)
def test_two_results_under_one_name_are_refused(part_of, out, method, values, words):
    with pytest.raises(InputError, match=f"is not the {method} in .*: its {words}"):
        report(part_of("a").path, retrained(part_of("b"), method, **values).path, out=out)


def test_a_merge_needs_run_folders_and_a_folder_of_its_own(part_of, out):
    first, second = part_of("a").path, part_of("b").path
    for target in (None, second / ".." / "a"):
        with pytest.raises(InputError, match="Name another one with --out"):
            report(first, second, out=target)
    with pytest.raises(InputError, match=r"nowhere: has no run\.json"):
        report(first, first.with_name("nowhere"), out=out)
    out.mkdir()
    (out / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        report(first, second, out=out)


def test_a_trial_id_cannot_name_a_file_outside_the_folder(part_of, out):
    folder = part_of("a", row={"trials": {"../run": [(0, 0)]}})
    with pytest.raises(InputError, match="should match pattern"):
        report(folder.path, out=out)
