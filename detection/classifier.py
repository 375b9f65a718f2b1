"""Boosted decision trees, stored as JSON and evaluated for all rows at once."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from detection.config import DEFAULT_MODEL_DIRECTORY

Features = Mapping[str, Any]  # name -> (rows,)

_BATCH_SIZE = 512  # rows whose tree nodes fit in the processor's cache


def read_classifiers(path: Path, added_names: Sequence[str] = ()) -> dict[str, Any]:
    """Return the stored classifiers of a model directory's file, by name.

    Earlier releases did not write `added_names`, so a file without them gets the default model's.
    """
    try:
        stored = dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path.parent} has no readable {path.name}: `train detector` writes one for each --preset"
        ) from error
    if missing := [name for name in added_names if name not in stored]:
        defaults = read_classifiers(DEFAULT_MODEL_DIRECTORY / path.name)
        stored |= {name: defaults[name] for name in missing}
    return stored


def stack_features(features: Features, names: Sequence[str]) -> np.ndarray:
    """Return (rows, len(names)), with the columns in the order of `names`."""
    return np.column_stack([features[name] for name in names])


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.astype(float)))


class BoostedTreeClassifier:
    """Complete binary trees in heap order: `features` and `thresholds` for the inner nodes, `leaves` for the logits.

    `feature_names` are the columns that the caller provides. A classifier stored without names, as up to release 0.6,
    has them in the same order.
    """

    def __init__(self, stored: dict[str, Any], feature_names: Sequence[str]) -> None:
        self._feature_indices = np.array(stored["features"], np.int32)
        self._thresholds = np.array(stored["thresholds"], np.float32)
        self._leaves = np.array(stored["leaves"], np.float32)
        self._bias = stored["bias"]
        self._feature_count = len(feature_names)
        if list(stored.get("feature_names", feature_names)) != list(feature_names):
            raise ValueError(f"it was fitted on features {stored['feature_names']}, not {list(feature_names)}")
        if not 0 <= self._feature_indices.min() <= self._feature_indices.max() < self._feature_count:
            raise ValueError(f"its feature indices are outside the {self._feature_count} features of this release")

    def predict_logits(self, rows: np.ndarray) -> np.ndarray:
        """Return float32 (n,) for `rows` (n, feature_count)."""
        if not len(rows):
            return np.zeros(0, np.float32)
        if rows.shape[1:] != (self._feature_count,):
            raise ValueError(f"the classifier takes {self._feature_count} features, but rows has shape {rows.shape}")
        starts = range(0, len(rows), _BATCH_SIZE)
        return np.concatenate([self._sum_leaves(rows[start : start + _BATCH_SIZE]) for start in starts]) + self._bias

    def predict_probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Return float64 (n,) for `rows` (n, feature_count)."""
        return sigmoid(self.predict_logits(rows))

    def _sum_leaves(self, rows: np.ndarray) -> np.ndarray:
        tree_count, inner_count = self._feature_indices.shape
        values = rows.astype(np.float32).ravel()
        trees = np.arange(tree_count, dtype=np.int32)
        row_offsets = np.arange(len(rows), dtype=np.int32)[:, None] * self._feature_count
        nodes = np.zeros((len(rows), tree_count), np.int32)
        for _ in range(inner_count.bit_length()):
            indices = nodes + trees * inner_count
            is_right = values.take(row_offsets + self._feature_indices.take(indices)) > self._thresholds.take(indices)
            nodes += nodes + 1 + is_right
        return self._leaves.take(nodes + (trees * (inner_count + 1) - inner_count)).sum(axis=1)


def create_classifiers(
    stored: dict[str, Any], feature_names: Mapping[str, Sequence[str]], path: Path
) -> dict[str, BoostedTreeClassifier]:
    """Return a classifier for each key of `feature_names`. Error messages name `path`, the source of `stored`."""
    classifiers = {}
    for name, names in feature_names.items():
        try:
            classifiers[name] = BoostedTreeClassifier(stored[name], names)
        except (KeyError, TypeError, ValueError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"{path}: classifier {name!r} cannot be used: {reason}") from error
    return classifiers
