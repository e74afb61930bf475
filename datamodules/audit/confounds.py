"""Properties of a file that give its label away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .findings import FileSet, Finding, Kind, file_sets

LEAST_ACCURACY = 0.6
LOPSIDED = LEAST_ACCURACY / (1 - LEAST_ACCURACY)
"""At that accuracy, some value is at least this much commoner in one class than in the other."""
ALPHA = 0.001
SHUFFLES = 9_999
SIZE_BINS = 6


def confounds(slices: pd.DataFrame) -> Iterator[Finding]:
    if slices["label"].nunique() < 2:
        return
    sizes = {
        "width": slices["width"],
        "height": slices["height"],
        "width / height": (slices["width"] / slices["height"]).fillna(0).round(2),
    }
    properties: dict[Kind, tuple[str, list[pd.Series[str]]]] = {
        "label-follows-site": ("site", [slices["site"]]),
        "label-follows-size": ("picture size", [_binned(*size) for size in sizes.items()]),
        "label-follows-format": ("file format", [slices["encoding"]]),
    }
    for kind, (words, candidates) in properties.items():
        values = max(candidates, key=lambda each: float(_accuracy(*_counts(slices, each))))
        accuracy = _accuracy(*_counts(slices, values))
        if accuracy >= LEAST_ACCURACY and _p_value(slices, values) < ALPHA:
            sentence = (
                f"The label follows the {words}, which alone gives a balanced accuracy of "
                f"{accuracy:.2f}. No split removes this."
            )
            yield from Finding.of(kind, sentence, _lopsided(slices, values))


def _binned(name: str, numbers: "pd.Series[float]") -> "pd.Series[str]":
    """Name each number by itself or, where there are many, by the range of its quantile."""
    if numbers.nunique() <= SIZE_BINS:
        return numbers.map(lambda number: f"{name} {number:g}")
    bins = np.ceil(numbers.rank(pct=True) * SIZE_BINS)
    return numbers.groupby(bins).transform(lambda own: f"{name} {own.min():g} to {own.max():g}")


def _counts(slices: pd.DataFrame, values: "pd.Series[str]") -> NDArray[np.int64]:
    """Return (2, values): the negative and positive slices with each value, in order of name."""
    numbers, names = pd.factorize(values, sort=True)
    labels = slices["label"].to_numpy()
    return np.stack([np.bincount(numbers[labels == each], minlength=len(names)) for each in (0, 1)])


def _accuracy(negative: NDArray[np.int64], positive: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the balanced accuracy of the best look-up table, from counts of (..., values)."""
    shares = [counts / counts.sum(-1, keepdims=True) for counts in (negative, positive)]
    return np.asarray(np.maximum(*shares).sum(-1) / 2)


def _p_value(slices: pd.DataFrame, values: "pd.Series[str]") -> float:
    """Shuffle the labels among patients: the slices of one are not so many pieces of evidence."""
    once = ~slices.duplicated(["patient", "label"])
    negative, positive = _counts(slices[once], values[once])
    random, both = np.random.default_rng(0), negative + positive
    drawn = random.multivariate_hypergeometric(both, positive.sum(), SHUFFLES)
    as_good = _accuracy(both - drawn, drawn) >= _accuracy(negative, positive) - 1e-9
    return float(1 + as_good.sum()) / (1 + SHUFFLES)


def _lopsided(slices: pd.DataFrame, values: "pd.Series[str]") -> list[FileSet]:
    counts = _counts(slices, values)
    shares = counts / counts.sum(1, keepdims=True)
    titles = {
        value: f"{value} ({positive} positive, {negative} negative)"
        for value, negative, positive, share in zip(
            sorted(set(values)), *counts, shares.T, strict=True
        )
        if share.max() >= LOPSIDED * share.min()
    }
    named = values.map(titles).dropna().sort_values(kind="stable")
    return file_sets(slices.loc[named.index], named)
