"""RBFNN, K-ELM and ELM-BA: one hidden layer, under output weights that are solved for."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from .bats import Array, bat_search

RIDGE = 1e-3
"""Just enough to keep the output weights finite when hidden units are alike."""


class Machine(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Regresses -1 and 1 on a hidden layer. It expects standardised features (N, D)."""

    hidden_: Array
    """The hidden layer's centres or weights."""
    output_: Array

    @abstractmethod
    def choose_hidden(self, features: Array, targets: Array) -> Array:
        """Return `hidden_` for these training slices."""

    def activations(self, features: Array, hidden: Array) -> Array:
        """Return (N, units): exp(-|x - centre|^2 / D)."""
        return np.asarray(rbf_kernel(features, hidden))

    def solve(self, activations: Array, targets: Array) -> Array:
        gram = activations.T @ activations + RIDGE * np.eye(activations.shape[1])
        return np.asarray(np.linalg.solve(gram, activations.T @ targets))

    def fit(self, features: Array, labels: NDArray[np.int64]) -> Self:
        self.classes_, targets = np.arange(2), 2.0 * labels - 1
        self.hidden_ = self.choose_hidden(features, targets)
        self.output_ = self.solve(self.activations(features, self.hidden_), targets)
        return self

    def decision_function(self, features: Array) -> Array:
        return self.activations(features, self.hidden_) @ self.output_


class RadialBasisNetwork(Machine):
    """Gaussian units at the k-means centres of the training slices."""

    def __init__(self, units: int, seed: int) -> None:
        self.units, self.seed = units, seed

    def choose_hidden(self, features: Array, targets: Array) -> Array:
        units = min(self.units, len(np.unique(features, axis=0)))
        return np.asarray(KMeans(units, random_state=self.seed).fit(features).cluster_centers_)


class KernelMachine(Machine):
    """A Gaussian unit at each training slice, with output weights (K + I / cost)^-1 targets."""

    def __init__(self, cost: float) -> None:
        self.cost = cost

    def choose_hidden(self, features: Array, targets: Array) -> Array:
        return features

    def solve(self, activations: Array, targets: Array) -> Array:
        return np.asarray(np.linalg.solve(activations + np.eye(len(targets)) / self.cost, targets))


class BatMachine(Machine):
    """Sigmoid units whose weights and biases a bat search tunes for the least training error."""

    def __init__(self, units: int, bats: int, rounds: int, seed: int) -> None:
        self.units, self.bats, self.rounds, self.seed = units, bats, rounds, seed

    def activations(self, features: Array, hidden: Array) -> Array:
        return np.asarray(special.expit(features @ hidden[1:] + hidden[0]))

    def choose_hidden(self, features: Array, targets: Array) -> Array:
        shape = (1 + features.shape[1], self.units)

        def squared_error(position: Array) -> float:
            activations = self.activations(features, position.reshape(shape))
            return float(np.mean((activations @ self.solve(activations, targets) - targets) ** 2))

        random = np.random.default_rng(self.seed)
        start = random.uniform(-1, 1, (self.bats, shape[0] * shape[1]))
        return bat_search(squared_error, start, self.rounds, random).reshape(shape)
