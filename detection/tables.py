"""Tables of arrays, and reductions over the rows that share an id."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Table:
    """A dataclass whose fields are arrays with one row for each item."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows selected by an index array or a bool mask."""
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return the rows of all `tables`, which may be of subclasses, with this class's columns."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(table, name) for table in tables]) for name in names})


def group_indices(labels: np.ndarray) -> list[np.ndarray]:
    """Return the indices that share each of the labels (n,), in ascending order of label."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(labels) else []


def find_offsets(sorted_ids: np.ndarray, count: int) -> np.ndarray:
    """Return int (count + 1,): the rows with id i are offsets[i]:offsets[i + 1]."""
    return np.searchsorted(sorted_ids, np.arange(count + 1))


def expand_ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the concatenation of range(start, end) over int (n,) `starts` and `ends`."""
    sizes = ends - starts
    return np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())


def mean_by_id(ids: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return float (count,): the mean of `values` (n,) for each id, or 0 for an id without rows."""
    return np.bincount(ids, values, count) / np.maximum(np.bincount(ids, minlength=count), 1)


def std_by_id(ids: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return float (count,): the standard deviation of `values` (n,) for each id."""
    return np.sqrt(mean_by_id(ids, np.square(values - mean_by_id(ids, values, count)[ids]), count))


def quantile_by_id(ids: np.ndarray, values: np.ndarray, count: int, quantile: float) -> np.ndarray:
    """Return float (count,): the interpolated quantile of `values` (n,) for each id, or NaN for an id without rows."""
    ordered = np.append(values[np.lexsort((values, ids))], 0)
    sizes = np.bincount(ids, minlength=count)
    positions = sizes.cumsum() - sizes + quantile * np.maximum(sizes - 1, 0)
    return np.where(sizes > 0, np.interp(positions, np.arange(len(ordered)), ordered), np.nan)


def merge_boxes(boxes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return (len(starts), 4): the bounding box of each run of `boxes` (n, 4) that begins at one of `starts`."""
    return np.hstack([np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)])
