"""A score over a set of images, with its bootstrap intervals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

RESAMPLE_COUNT = 1000
INTERVAL_PERCENTILES = (2.5, 97.5)


def divide_or_zero(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Return float `numerator / denominator`, broadcast, and 0 where `denominator` is 0."""
    return np.where(denominator > 0, numerator / np.where(denominator > 0, denominator, 1), 0.0)


def compute_f_measure(precision: np.ndarray, recall: np.ndarray) -> dict[str, np.ndarray]:
    """Return `precision`, `recall` and their harmonic mean `f`, all float arrays of one shape."""
    return {"precision": precision, "recall": recall, "f": divide_or_zero(2 * precision * recall, precision + recall)}


@dataclass(frozen=True, eq=False)
class Score:
    """One protocol's measures: `score["f"]`, or all of them in `score.values`.

    Every measure is a function of the column sums of `counts`, so a bootstrap resample is one weighted sum.
    """

    protocol: str
    averaging: str
    counts: np.ndarray = field(repr=False)  # float (image_count, column_count)
    compute_measures: Callable[[np.ndarray], dict[str, np.ndarray]] = field(repr=False)  # of (column_count, ...)
    variants: Mapping[str, "Score"] = field(default_factory=dict)  # other averagings, text rules or subsets
    scripts: Mapping[str, "Score"] = field(default_factory=dict)  # empty if all the ground truth is Latin

    @property
    def images(self) -> int:
        return len(self.counts)

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.compute_measures(self.counts.sum(axis=0)).items()}

    def __getitem__(self, measure: str) -> float:
        return self.values[measure]

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% percentile intervals from resampling whole images, with a fixed seed."""
        rng = np.random.default_rng(0)
        resamples = (rng.integers(self.images or 1, size=self.images) for _ in range(RESAMPLE_COUNT))
        sums = np.array([np.bincount(indices, minlength=self.images) @ self.counts for indices in resamples])
        measures = self.compute_measures(sums.T)
        return {name: tuple(np.percentile(values, INTERVAL_PERCENTILES).tolist()) for name, values in measures.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON values, with each variant under its own key and the scripts under `scripts`."""
        row: dict[str, Any] = {"protocol": self.protocol, "averaging": self.averaging, "images": self.images}
        row |= self.values
        row["intervals"] = {name: list(bounds) for name, bounds in self.intervals.items()}
        row |= {name: variant.to_dict() for name, variant in self.variants.items()}
        if self.scripts:
            row["scripts"] = {name: score.to_dict() for name, score in self.scripts.items()}
        return row
