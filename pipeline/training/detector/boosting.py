"""Fits boosted trees with scikit-learn, in the form that `BoostedTreeClassifier` loads."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from detection.classifier import BoostedTreeClassifier
from pipeline.training.export import write_json

MIN_CLASS_EXAMPLES = 100
_MAX_ROWS = 80_000
_TOTAL_LEARNING_RATE = 12  # over all trees
_MAX_LEARNING_RATE = 0.25
_IMAGE_WEIGHT_OFFSET = 3  # examples added to an image's count, so that one with a single example does not dominate

Example = tuple[np.ndarray, bool]


class EnsembleShape(NamedTuple):
    tree_count: int
    depth: int


class ClassifierFile:
    """A model directory's file of classifiers. Each is replaced only if there are enough examples to fit it."""

    def __init__(self, stored: dict[str, Any], feature_names: Mapping[str, Sequence[str]]) -> None:
        self._stored = stored
        self._feature_names = feature_names

    def fit(
        self, name: str, examples: Sequence[Example], shape: EnsembleShape, weights: Sequence[float] = ()
    ) -> BoostedTreeClassifier:
        labels = np.array([label for _, label in examples], bool)
        outcome = "too few, so the starting model's classifier stays"
        if min(labels.sum(), (~labels).sum()) >= MIN_CLASS_EXAMPLES:
            trees = fit_trees(np.array([row for row, _ in examples]), labels, shape, weights)
            self._stored[name] = {"feature_names": list(self._feature_names[name]), **trees}
            outcome = "fitted"
        print(f"{name}: {labels.sum()} positive and {(~labels).sum()} negative examples; {outcome}", file=sys.stderr)
        return BoostedTreeClassifier(self._stored[name], self._feature_names[name])

    def fit_by_image(
        self, name: str, images: Sequence[Sequence[Example]], shape: EnsembleShape
    ) -> BoostedTreeClassifier:
        """Fit with each image weighted by the square root of its number of examples."""
        weights = [(len(examples) + _IMAGE_WEIGHT_OFFSET) ** -0.5 for examples in images for _ in examples]
        return self.fit(name, [example for examples in images for example in examples], shape, weights)

    def save(self, path: Path) -> None:
        write_json(path, self._stored)


def fit_trees(
    rows: np.ndarray, labels: np.ndarray, shape: EnsembleShape, weights: Sequence[float] = ()
) -> dict[str, Any]:
    """Return the stored form of trees fitted on `rows` (n, features) and bool `labels` (n,)."""
    selected = np.random.default_rng(0).permutation(len(rows))[:_MAX_ROWS]
    labels = labels[selected]
    sample_weights = np.take(weights, selected) if len(weights) else np.ones(len(labels))
    model = GradientBoostingClassifier(
        n_estimators=shape.tree_count,
        max_depth=shape.depth,
        learning_rate=min(_TOTAL_LEARNING_RATE / shape.tree_count, _MAX_LEARNING_RATE),
        subsample=0.5,
        max_features=0.3,
        min_samples_leaf=15,
        random_state=0,
    ).fit(rows[selected].astype(np.float32), labels, sample_weights)
    inner_count = 2**shape.depth - 1
    features = np.zeros((shape.tree_count, inner_count), int)
    thresholds = np.zeros((shape.tree_count, inner_count))
    leaves = np.zeros((shape.tree_count, inner_count + 1))
    for index, tree in enumerate(estimator.tree_ for estimator in model.estimators_[:, 0]):
        nodes = [0]
        for position in range(inner_count):
            node = nodes[position]
            if tree.children_left[node] < 0:  # A leaf above the full depth is both of its own children.
                nodes += [node, node]
            else:
                features[index, position] = tree.feature[node]
                thresholds[index, position] = tree.threshold[node]
                nodes += [tree.children_left[node], tree.children_right[node]]
        leaves[index] = tree.value[nodes[inner_count:], 0, 0] * model.learning_rate
    return {
        "features": features.tolist(),
        "thresholds": thresholds.round(6).tolist(),
        "leaves": leaves.round(5).tolist(),
        "bias": float(np.log(sample_weights[labels].sum() / sample_weights[~labels].sum())),
    }
