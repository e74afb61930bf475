"""Curves against scikit-learn, and figures read back from their SVG by their own axes."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from covbench.reports import Tables, curves
from covbench.reports.breakdown import Confusion, by_fold
from covbench.reports.figures import axes


@pytest.fixture
def slices(predictions):
    return predictions({"m": 1.5}, patients=200)


def test_the_roc_curve_is_the_best_sensitivity_at_each_false_positive_rate(slices):
    run = slices.query("repeat == 0")
    ill, well = (run["score"][run["label"] == label].to_numpy() for label in (1, 0))
    # 300 negatives, so every third is a point of the grid.
    thresholds = [*np.sort(well)[::-1][::3], 0]
    expected = [(ill > threshold).mean() for threshold in thresholds]
    assert curves.roc(run)[1:, 1] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_areas_are_the_mean_auc_and_average_precision_though_repeats_differ(slices, decimals):
    slices = slices.assign(score=slices["score"].round(decimals) ** (1 + 3 * slices["repeat"]))
    runs = [(run["label"], run["score"]) for _, run in slices.groupby("repeat")]
    auc = np.mean([metrics.roc_auc_score(*run) for run in runs])
    precision = np.mean([metrics.average_precision_score(*run) for run in runs])
    assert metrics.auc(*curves.roc(slices).T) == pytest.approx(auc, abs=0.002)
    assert curves.precision_recall(slices)[:, 1].mean() == pytest.approx(precision, abs=0.005)


def test_calibration_is_scikit_learns_without_the_nearly_empty_bins(slices):
    share, score = calibration_curve(slices["label"], slices["score"], n_bins=10)
    assert curves.calibration(slices) == pytest.approx(np.column_stack([score, share]))
    sparse = slices.assign(score=np.where(np.arange(len(slices)) < 14, 0.05, 0.95))
    assert curves.calibration(sparse)[:, 0] == pytest.approx([0.95])


def test_training_curves_of_different_lengths_are_averaged_by_share():
    mean = curves.mean_loss([[4, 3, 2, 1], [3.5, 1.5]])
    assert mean == pytest.approx(np.array([[1, 30], [3, 24], [5, 16], [7, 10]]) / 8)


def test_confusion_and_fold_scores_are_scikit_learns(slices):
    counts = metrics.confusion_matrix(slices["label"], slices["score"] >= 0.5, labels=[1, 0])
    assert Confusion.of(Tables(predictions=slices), "slice") == pytest.approx(counts.ravel() / 3)
    assert sum(Confusion.of(Tables(predictions=slices), "patient")) == pytest.approx(200)
    folds = slices.groupby(["repeat", "fold"])
    found = [fold["auc"] for fold in by_fold(Tables(predictions=slices), "slice")]
    assert found == pytest.approx([metrics.roc_auc_score(f["label"], f["score"]) for _, f in folds])


@given(st.lists(st.floats(1e-5, 1e6), min_size=1, max_size=4))
def test_an_axis_holds_its_values_and_has_few_distinct_ticks(values):
    for axis in (axes.linear("", values), axes.logarithmic("", values)):
        assert (abs(axis.share(values) - 0.5) <= 0.5 + 1e-6).all()
        assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


class Figure:
    """What a reader sees: positions, turned into values by the labels of the ticks."""

    def __init__(self, outcome, suite, name, log_x=False):
        (path,) = outcome.path.glob(f"exports/{suite}-*/{name}.svg")
        assert path.read_text(encoding="utf-8") in (outcome.path / "leaderboard.html").read_text(
            encoding="utf-8"
        )
        self.root, self.log_x = ElementTree.parse(path).getroot(), log_x

    def ticks(self, axis):
        texts = self.root.findall(f"{{*}}g[@class='{axis}']/{{*}}text")
        return {text.text: float(text.get(axis)) for text in texts}

    def values(self, axis, positions):
        ticks = self.ticks(axis)
        parts = [
            re.sub("\N{MINUS SIGN}", "-", label.replace(",", "")).split("/") for label in ticks
        ]
        numbers = [float(part[0]) / float(part[1] if part[1:] else 1) for part in parts]
        log = self.log_x and axis == "x"
        line = np.polyfit([*ticks.values()], np.log(numbers) if log else numbers, 1)
        return (np.exp if log else np.asarray)(np.polyval(line, positions))

    def traces(self, method):
        """Yield the line and the marks of each, as positions."""
        for group in self.root.findall(f"{{*}}g[@data-method='{method}']"):
            line = "".join(each.get("points") for each in group.findall("{*}polyline"))
            marks = "".join(each.get("d") for each in group.findall("{*}path"))
            found = re.findall(r"(\S+),(\S+)", line), re.findall(r"M([\d.]+) ([\d.]+)", marks)
            yield [np.array(points, float).reshape(-1, 2) for points in found]


def result(outcome, suite, method, metric, site="all"):
    found = outcome.scores.where(suite=suite, method=method, metric=metric, site=site).results
    return found[["mean", "ci_low", "ci_high"]].to_numpy()[0]


def test_a_drawn_roc_curve_has_its_methods_auc(rebuilt):
    figure = Figure(rebuilt, "multisite", "roc")
    for method in ("joint", "sepnorm-contrastive", "shortcut-histogram"):
        ((line, _),) = figure.traces(method)
        area = metrics.auc(figure.values("x", line[:, 0]), figure.values("y", line[:, 1]))
        assert area == pytest.approx(result(rebuilt, "multisite", method, "auc")[0], abs=0.003)


@pytest.mark.parametrize(
    ("suite", "name", "method", "series"),
    [
        ("chexnet", "intervals", "resnet34-scratch", [("auc", "all")]),
        ("multisite", "a-distance", "joint", [("a_distance", "all")]),
        ("multisite", "sites", "joint", [("auc", f"site-{each}") for each in "abc"]),
        (
            "nia",
            "recall-by-size",
            "faster-rcnn",
            [(f"recall_{s}", "all") for s in ("medium", "large")],
        ),
    ],
)
def test_drawn_intervals_are_the_results_on_their_methods_line(
    rebuilt, suite, name, method, series
):
    figure = Figure(rebuilt, suite, name)
    ticks = figure.ticks("y")
    for (line, mark), wanted in zip(figure.traces(method), series[::-1], strict=False):
        drawn = figure.values("x", [*mark[:, 0], *line[:, 0]])
        assert drawn == pytest.approx(result(rebuilt, suite, method, *wanted), abs=0.003)
        assert min(ticks, key=lambda label: abs(ticks[label] - mark[0, 1])) == method
    assert len(list(figure.traces(method))) >= len(series)


def test_the_froc_curve_and_the_time_are_drawn_as_the_tables_have_them(rebuilt):
    own = rebuilt.scores.where(suite="nia", method="faster-rcnn")
    timed = [own.costs["training_seconds"].item(), result(rebuilt, "nia", "faster-rcnn", "ap50")[0]]
    for name, expected in (("froc", own.froc[["false_boxes", "recall"]]), ("time", [timed])):
        figure = Figure(rebuilt, "nia", name, log_x=name == "froc")
        ((_, marks),) = figure.traces("faster-rcnn")
        drawn = np.column_stack([figure.values("x", marks[:, 0]), figure.values("y", marks[:, 1])])
        assert drawn == pytest.approx(np.asarray(expected), rel=0.005, abs=0.001)


def test_every_export_says_that_it_is_the_phantom(rebuilt):
    paths = list(rebuilt.path.glob("exports/*/*"))
    assert {path.suffix for path in paths} == {".md", ".tex", ".svg"}
    assert all("Generated phantom" in path.read_text(encoding="utf-8") for path in paths)
