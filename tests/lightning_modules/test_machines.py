"""The seven-layer paper's classical rivals."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_blobs, make_circles
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale

from covbench.lightning_modules.seven_layer.bats import bat_search
from covbench.lightning_modules.seven_layer.entropies import wavelet_entropies
from covbench.lightning_modules.seven_layer.machines import (
    BatMachine,
    KernelMachine,
    RadialBasisNetwork,
)

POINTS, LABELS = make_circles(200, noise=0.08, factor=0.4, random_state=0)
POINTS = scale(POINTS)


def test_entropies_are_those_of_haar_bands_made_by_hand():
    picture = np.random.default_rng(0).integers(256, size=(16, 16), dtype=np.uint8)
    a, b, c, d = (picture[row::2, column::2].astype(float) for row in (0, 1) for column in (0, 1))
    bands = [a + b + c + d, a + b - c - d, a - b + c - d, a - b - c + d]
    expected = [stats.entropy(band.ravel() ** 2) for band in bands]
    np.testing.assert_allclose(wavelet_entropies(picture, "haar", 1), expected)


def test_a_black_slice_has_no_entropy_in_any_of_its_ten_bands():
    assert wavelet_entropies(np.zeros((32, 32), np.uint8), "haar", 3).tolist() == [0] * 10


def test_the_bats_find_a_planted_minimum_that_as_many_random_points_miss():
    random, prey = np.random.default_rng(0), np.linspace(-0.8, 0.8, 10)

    def distance(position):
        return np.linalg.norm(position - prey)

    found = bat_search(distance, random.uniform(-1, 1, (20, 10)), 50, random)
    assert distance(found) < min(map(distance, random.uniform(-1, 1, (1020, 10)))) / 5


def test_the_bat_search_lowers_the_machines_training_error():
    def error(rounds):
        machine = BatMachine(units=3, bats=10, rounds=rounds, seed=0).fit(POINTS, LABELS)
        return np.mean((machine.decision_function(POINTS) - (2 * LABELS - 1)) ** 2)

    assert error(30) < 0.9 * error(0)


def test_the_kernel_machine_is_kernel_ridge_regression():
    ridge = KernelRidge(alpha=0.1, kernel="rbf").fit(POINTS[:150], 2 * LABELS[:150] - 1)
    machine = KernelMachine(cost=10).fit(POINTS[:150], LABELS[:150])
    np.testing.assert_allclose(machine.decision_function(POINTS), ridge.predict(POINTS))


def test_the_radial_basis_network_puts_its_units_on_planted_clusters():
    centres = np.array([[-3, 0], [0, 3], [3, 0]])
    points, cluster = make_blobs(90, centers=centres, cluster_std=0.1, random_state=0)
    found = RadialBasisNetwork(units=3, seed=0).fit(points, cluster % 2).hidden_
    np.testing.assert_allclose(found[found[:, 0].argsort()], centres, atol=0.1)


@pytest.mark.parametrize(
    "machine", [RadialBasisNetwork(20, 0), KernelMachine(10), BatMachine(20, 5, 5, 0)]
)
def test_each_machine_learns_a_boundary_that_no_line_gives(machine):
    decisions = machine.fit(POINTS[:100], LABELS[:100]).decision_function(POINTS[100:])
    assert np.mean((decisions > 0) == LABELS[100:]) > 0.95
