from dataclasses import replace

import pytest

from covbench.benchmark import InputError, Request, make_plan, sources
from covbench.datamodules import phantom_cohort
from covbench.lightning_modules import WeightsError
from covbench.lightning_modules.chexnet import module as chexnet


def plan(**options):
    return make_plan(
        Request(**{"suite": "seven-layer", "budget": "smoke", "device": "cpu"} | options)
    )


def ids(planned, method="max-pooling"):
    return set(planned.boards[0].board.rows[method].trials)


def test_the_default_run_has_the_papers_real_protocols():
    boards = [b for b in plan(suite="all", budget=None).boards if b.board.suite != "head-to-head"]
    trials = {name: len(each) for board in boards for name, each in board.trials.items()}
    assert trials["stochastic-pooling"] == 10 * 10
    assert trials["sepnorm-contrastive"] == 3 * 4
    assert trials["nia-network"] == 2 * trials["faster-rcnn"]


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"split": "paper"}, {"threads": 2}, {"overrides": ["learning_rate=1e-2"]}],
)
def test_what_can_change_a_result_changes_its_trials(change):
    assert not ids(plan()) & ids(plan(**change))


def test_what_cannot_change_a_result_leaves_its_trials():
    other = plan(workers=7, overrides=["stochastic-pooling.steps=3"], keep_weights=True)
    assert ids(plan()) == ids(other)
    assert plan(seed=1).boards[0].board.folds_digest == other.boards[0].board.folds_digest


def test_a_setting_reaches_every_method_that_has_it_and_a_named_one_wins():
    boards = plan(suite="all", overrides=["joint.width=6", "width=10"]).boards
    widths = {n: r.settings.get("width") for b in boards for n, r in b.board.rows.items()}
    assert [widths[n] for n in ("joint", "single", "max-pooling", "faster-rcnn")] == [
        6,
        10,
        10,
        None,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suite": "sevenlayer"}, 'Did you mean "seven-layer"'),
        ({"suite": "nowhere.yaml"}, "nowhere.yaml: cannot be read"),
        ({"methods": ["maxpooling"]}, 'Did you mean "max-pooling"'),
        ({"overrides": ["learningrate=1"]}, 'Did you mean "learning_rate"'),
        ({"overrides": ["steps"]}, "has no value"),
        ({"overrides": ["steps=-1"]}, "steps: Input should be greater than 0, but is -1"),
        ({"overrides": ["pooling=l2"]}, "is defined by pooling="),
        ({"overrides": ["protocol.folds=1"]}, "folds: Input should be greater than or equal to 2"),
        ({"overrides": ["augment=false"]}, "would be no-augmentation under another name"),
        ({"overrides": ["protocol.fold=2"]}, 'Did you mean "folds"'),
        ({"suite": "nia", "overrides": ["protocol.sites=[site-a, bee]"]}, "no site bee"),
        ({"device": "cuda:99"}, "Use --device auto"),
        ({"suite": "chexnet", "methods": ["densenet121-imagenet"]}, "uses no pretrained weights"),
    ],
)
def test_a_bad_request_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


@pytest.fixture
def one_site(monkeypatch, tmp_path):
    """Stands in for a user's data: one site, with labels only."""
    cohort = phantom_cohort()
    cohort = replace(cohort.where(cohort.slices["site"] == "site-a"), origin="user")
    monkeypatch.setattr(sources, "read_cohorts", lambda *_, **__: [cohort])
    return [tmp_path]


def test_weights_out_of_reach_leave_their_row_out_and_the_others_run(one_site, monkeypatch):
    def gone(*_):
        raise WeightsError("gone; fetch them by hand")

    monkeypatch.setattr(chexnet, "published_file", gone)
    planned = plan(suite="chexnet", data=one_site).boards[0]
    assert planned.board.rows["densenet121-chestxray14"].remedy == "Cause: gone; fetch them by hand"
    assert "densenet121-chestxray14" not in planned.trials
    assert "densenet121-scratch" in planned.trials


def test_a_method_that_the_phantom_makes_a_twin_of_another_is_left_out():
    planned = plan(suite="nia", methods=["nia-network", "nia-random-init"]).boards[0]
    assert "the same as nia-network" in planned.board.rows["nia-random-init"].left_out
    assert list(planned.trials) == ["nia-network"]


def test_a_checkpoint_is_recorded_as_set_but_not_its_path(tmp_path):
    (file := tmp_path / "secret.pth").touch()
    planned = plan(suite="chexnet", methods=["resnet34-scratch"], overrides=[f"checkpoint={file}"])
    row = planned.boards[0].board.rows["resnet34-scratch"]
    assert (row.changed, "secret" in row.model_dump_json()) == (["checkpoint"], False)


def test_a_protocol_setting_reaches_the_suites_that_have_it_and_is_recorded():
    overrides = ["protocol.folds=5", "protocol.seed=20240101"]
    planned = plan(suite="all", methods=["joint", "resnet34-scratch"], overrides=overrides).boards
    assert [list(each.board.changed) for each in planned] == [["seed"], ["folds", "seed"]]
    assert len(planned[1].trials["joint"]) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods: {a: {title: A, model: nia}, a: {title: B, model: nia}}", "a is given twice"),
        ("methods: {a: {title: A, model: nia}}", "Choose from: cross-validation"),
        ("methods: {a: {title: A, model: nia}}\nsettings: {nai: {}}", 'Did you mean "nia"'),
    ],
)
def test_a_mistake_in_a_suite_file_is_named(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"name: mine\ntitle: Mine\n{text}")
    with pytest.raises(InputError, match=message):
        plan(suite=str(tmp_path / "mine.yaml"))


def test_a_suite_that_cannot_run_is_skipped_under_all_and_an_error_alone(one_site):
    skipped = plan(suite="all", data=one_site, dry_run=True).skipped
    assert any("multisite is skipped" in line and "2 or more sites" in line for line in skipped)
    with pytest.raises(InputError, match="2 or more sites"):
        plan(suite="multisite", data=one_site)
