"""Intersection areas between the ground truth and the predictions of one image."""

from collections.abc import Sequence

import numpy as np
import shapely

from evaluation.datasets import Item
from evaluation.score import divide_or_zero


def get_bounds(items: Sequence[Item]) -> np.ndarray:
    """Return float (item_count, 4): each item's left, top, right and bottom."""
    return np.array([[*item.polygon.min(axis=0), *item.polygon.max(axis=0)] for item in items]).reshape(-1, 4)


def compute_box_area(boxes: np.ndarray) -> np.ndarray:
    """Return float (...): the areas of `boxes` (..., 4)."""
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(axis=-1)


def compute_box_intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return float (...): the intersection areas of boxes `a` and `b` (..., 4), broadcast against each other."""
    return np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0).prod(axis=-1)


def compute_iou(intersection: np.ndarray, area_a: np.ndarray, area_b: np.ndarray) -> np.ndarray:
    """Return float (...): intersection over union, from broadcastable areas."""
    return divide_or_zero(intersection, area_a + area_b - intersection)


def compute_polygon_overlap(ground_truth: Sequence[Item], predictions: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
    """Return two float (ground_truth_count, prediction_count) matrices: IoU, and intersection / prediction area."""
    expected = _create_polygons(ground_truth)
    predicted = _create_polygons(predictions)
    intersection = np.zeros((len(expected), len(predicted)))
    rows, columns = shapely.STRtree(predicted).query(expected)
    intersection[rows, columns] = shapely.area(shapely.intersection(expected[rows], predicted[columns]))
    predicted_area = shapely.area(predicted)
    iou = compute_iou(intersection, shapely.area(expected)[:, None], predicted_area)
    return iou, divide_or_zero(intersection, predicted_area)


def fit_rotated_boxes(items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the minimum-area rectangles: float centers (n, 2), sizes (n, 2) and angles (n,) in radians.

    The width is the side within 45 degrees of the item's first edge.
    """
    boxes = np.zeros((len(items), 5))
    for box, item in zip(boxes, items, strict=True):
        points = item.polygon @ [1, 1j]
        envelope = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(item.polygon))) @ [1, 1j]
        first_angle = np.angle(points[1 % len(points)] - points[0])
        offset = np.angle(envelope[1 % len(envelope)] - envelope[0]) - first_angle
        angle = first_angle + (offset + np.pi / 4) % (np.pi / 2) - np.pi / 4
        aligned = np.exp(-1j * angle) * points
        center = (envelope[0] + envelope[len(envelope) // 2]) / 2
        box[:] = center.real, center.imag, np.ptp(aligned.real), np.ptp(aligned.imag), angle
    return boxes[:, :2].round(9), boxes[:, 2:4].round(9), boxes[:, 4]


def _create_polygons(items: Sequence[Item]) -> np.ndarray:
    """Return Shapely polygons. A self-intersecting one becomes the area it encloses; a point or a line is empty."""
    if not items:
        return np.empty(0, object)
    rings = [item.polygon if len(item.polygon) > 3 else np.resize(item.polygon, (4, 2)) for item in items]
    ring_ids = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    polygons = shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=ring_ids))
    if (is_invalid := ~shapely.is_valid(polygons)).any():
        polygons[is_invalid] = shapely.buffer(shapely.make_valid(polygons[is_invalid]), 0)
    return polygons
