from dataclasses import replace

import numpy as np
import pytest
import yaml
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from covbench.benchmark import InputError, Request, make_plan, sources
from covbench.benchmark.methods.base import Runtime
from covbench.benchmark.methods.registry import method_type
from covbench.benchmark.methods.shortcuts import Histogram, NoSettings
from covbench.benchmark.suite import FOLDER, SHORTCUTS, load_suites
from covbench.datamodules import Cohort, Fold, cache
from covbench.datamodules.cohort import Slice, table

LABELS = np.arange(90) % 3 == 0
FOLD = Fold(train=np.arange(60), test=np.arange(60, 90))


def noise(mark=lambda picture: picture, **positives):
    """Return random pictures, of which the positive ones are marked."""
    pictures = np.random.default_rng(0).integers(0, 200, (90, 40, 40), np.uint8)
    slices = [
        Slice(str(row), cache.store(mark(picture) if ill else picture), int(ill), "site", str(row))
        ._replace(width=40, height=40, encoding="PNG L")
        ._replace(**positives if ill else {})
        for row, (picture, ill) in enumerate(zip(pictures, LABELS, strict=True))
    ]
    return Cohort("noise", table(slices))


def brighter(rows):
    def mark(picture):
        picture[rows] += 55
        return picture

    return mark


def fitted(kind, cohort):
    method = kind(NoSettings(), Runtime())
    method.fit(cohort, FOLD, seed=0)
    return method


def scores(name, cohort):
    return fitted(method_type(name), cohort).predict(cohort, FOLD.test).scores


@pytest.mark.parametrize(
    ("name", "planted"),
    [
        ("shortcut-file", {"encoding": "JPEG RGB"}),
        ("shortcut-file", {"width": 41}),
        ("shortcut-histogram", {"mark": brighter(slice(10, 30))}),
        ("shortcut-border", {"mark": brighter(slice(0, 4))}),
        ("shortcut-thumbnail", {"mark": brighter(slice(10, 30))}),
    ],
)
def test_a_shortcut_finds_what_is_planted_for_it(name, planted):
    assert roc_auc_score(LABELS[FOLD.test], scores(name, noise(**planted))) > 0.98
    assert roc_auc_score(LABELS[FOLD.test], scores(name, noise())) < 0.75


def test_the_border_is_blind_to_the_middle():
    marked = noise(brighter((slice(4, 36), slice(4, 36))))
    assert (scores("shortcut-border", marked) == scores("shortcut-border", noise())).all()


def test_the_majority_is_that_of_the_training_slices():
    cohort = noise()
    flipped = replace(cohort, slices=cohort.slices.assign(label=1 - cohort.labels))
    assert set(scores("shortcut-majority", cohort)) == {0}
    assert set(scores("shortcut-majority", flipped)) == {1}


def test_the_thumbnail_decides_as_one_nearest_neighbour():
    cohort = noise()
    method = fitted(method_type("shortcut-thumbnail"), cohort)
    train, test = (method.features(cohort, rows) / 1.0 for rows in (FOLD.train, FOLD.test))
    expected = KNeighborsClassifier(1).fit(train, LABELS[FOLD.train]).predict(test)
    assert 0 < expected.sum() < len(expected)
    assert ((method.predict(cohort, FOLD.test).scores >= 0.5) == expected).all()


def test_a_decision_boundary_becomes_one_half():
    class Machine(Histogram):
        def build(self, seed):
            return SVC()

    cohort = noise(brighter(slice(10, 30)))
    found = fitted(Machine, cohort).predict(cohort, FOLD.test).scores
    assert ((found >= 0.5) == LABELS[FOLD.test]).all()
    assert ((found > 0) & (found < 1)).all()


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_saved_shortcut_scores_the_same(name, tmp_path):
    cohort, kind = noise(width=41), method_type(name)
    fitted(kind, cohort).save(tmp_path)
    loaded = kind(NoSettings(), Runtime())
    loaded.load(tmp_path)
    assert (loaded.predict(cohort, FOLD.test).scores == scores(name, cohort)).all()


@pytest.fixture
def plan(phantom, monkeypatch):
    monkeypatch.setattr(sources, "phantom_cohort", lambda: phantom)
    return lambda **options: make_plan(Request(budget="smoke", device="cpu", **options))


def test_every_classification_board_has_the_shortcuts_on_its_own_folds(plan):
    for planned in plan(overrides=["steps=3", "pixels=64"]).boards:
        rows = planned.board.rows
        marked = {name for name, row in rows.items() if row.shortcut}
        assert marked == (set() if planned.board.suite == "nia" else set(SHORTCUTS))
        folds = {str(sorted(rows[name].trials.values())) for name in [next(iter(rows)), *marked]}
        assert len(folds) == 1


def test_shortcuts_come_along_only_where_a_chosen_method_runs(plan):
    [planned] = plan(methods=["max-pooling"]).boards
    assert list(planned.trials) == ["max-pooling", *SHORTCUTS]
    with pytest.raises(InputError, match="Nothing can run"):
        plan(methods=["densenet121-imagenet"])


def test_a_shortcut_cannot_be_set_or_replaced(plan, tmp_path):
    with pytest.raises(InputError, match="shortcut-border has no settings"):
        plan(overrides=["shortcut-border.steps=3"])
    suite = yaml.safe_load((FOLDER / "seven-layer.yaml").read_bytes())
    suite["methods"]["shortcut-border"] = suite["methods"]["max-pooling"]
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    with pytest.raises(InputError, match="shortcut-border is added to suites by itself"):
        load_suites(str(tmp_path / "suite.yaml"))
