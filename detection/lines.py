"""Splits a group into straight lines at any orientation.

Members are outlines (n, points, 2): single regions, or whole words.
"""

from typing import NamedTuple

import numpy as np

from detection.config import SplitConfig
from detection.tables import group_indices
from ocrbase.geometry import find_long_axis, get_extents, normalize_angle, split_intervals

_ANGLES = np.radians(np.arange(-80, 100, 4))
_ROTATIONS = np.exp(-1j * _ANGLES).astype(np.complex64)


class Row(NamedTuple):
    indices: np.ndarray  # of the members, in order along the line
    angle: float


def is_collinear(boxes: np.ndarray, config: SplitConfig) -> bool:
    """Return whether the centers of `boxes` (n, 4) lie together near the middle of their bounding box's height."""
    top = boxes[:, 1].min()
    centers = ((boxes[:, 1] + boxes[:, 3]) / 2 - top) / (boxes[:, 3].max() - top)
    mean = centers.mean()
    return bool(abs(mean - 0.5) < config.max_center_offset and centers.std() < config.max_center_variation * mean)


def split_lines(outlines: np.ndarray, config: SplitConfig, directions: np.ndarray | None = None) -> list[Row]:
    """Test, split and retest until each of `outlines` (n, points, 2) is in a row, if only of itself.

    `directions`, complex (n,), are the members' own: at twice the angle, with the weight as modulus.
    """
    rows = []
    pending = [np.arange(len(outlines))]
    while pending:
        group = pending.pop()
        direction = None if directions is None else normalize_angle(float(np.angle(directions[group].sum())) / 2)
        if len(group) == 1:
            rows.append(Row(group, direction or 0.0))
            continue
        members = outlines[group]
        angle = find_long_axis(members.reshape(-1, 2))
        if direction is not None and abs(np.sin(angle - direction)) > config.max_direction_sine:
            angle = direction
        boxes = get_extents(members, angle)
        if not is_collinear(boxes, config):
            boxes = get_extents(members, _find_row_direction(members, config) if direction is None else direction)
            pending += [group[part] for part in _split_projection(boxes, config)]
        elif len(parts := _split_at_gaps(boxes, config)) > 1:
            pending += [group[part] for part in parts]
        else:
            rows.append(Row(group[(boxes[:, 0] + boxes[:, 2]).argsort()], angle))
    return rows


def measure_text_height(boxes: np.ndarray) -> float:
    """Return the mean height of `boxes` (n, 4), weighted by width."""
    widths = boxes[:, 2] - boxes[:, 0] + 1e-6
    return float((boxes[:, 3] - boxes[:, 1]) @ widths / widths.sum())


def _split_at_gaps(boxes: np.ndarray, config: SplitConfig) -> list[np.ndarray]:
    return split_intervals(boxes[:, 0], boxes[:, 2], config.max_gap * measure_text_height(boxes))


def _find_row_direction(outlines: np.ndarray, config: SplitConfig) -> float:
    """Return the angle at which neighboring members' projections coincide most."""
    size = np.median(np.ptp(outlines, axis=1).max(axis=1)) + 1e-6
    points = (outlines.mean(axis=1) @ (1, 1j) / size).astype(np.complex64)
    neighbors = abs(points[:, None] - points).argsort(axis=1)[:, 1 : config.neighbor_count + 1]
    steps = (points[neighbors] - points[:, None]).ravel()
    across = (steps[:, None] * _ROTATIONS).imag
    # The clip avoids denormal numbers, which are slow.
    support = np.exp(-abs(steps) / 2) @ np.exp(-np.square(across / config.neighbor_tolerance).clip(max=30))
    return float(_ANGLES[(support * (1 + config.horizontal_bonus * np.cos(_ANGLES) ** 8)).argmax()])


def _split_projection(boxes: np.ndarray, config: SplitConfig) -> list[np.ndarray]:
    """Return two or more parts, split at the gaps of the projection histogram across the line."""
    centers = (boxes[:, 1] + boxes[:, 3]) / 2
    heights = boxes[:, 3] - boxes[:, 1]
    radii = config.band_radius * heights
    if len(parts := split_intervals(centers - radii, centers + radii, 0)) > 1:
        return parts
    if len(parts := _split_at_gaps(boxes, config)) > 1:
        return parts
    # Rows touch or are bridged. Take the fullest bin's row, and leave the rest to be tested again.
    bins = np.linspace(centers.min(), centers.max(), config.row_bin_count)[:, None]
    in_bin = abs(bins - centers) < config.row_radius * np.minimum(heights, np.median(heights))
    in_row = in_bin[(in_bin @ (boxes[:, 2] - boxes[:, 0])).argmax()]
    if in_row.all() or not in_row.any():
        in_row = np.arange(len(boxes)) != abs(centers - np.median(centers)).argmax()
    return group_indices(in_row.astype(int))
