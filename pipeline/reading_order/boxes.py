"""Segments as axis-aligned boxes in a frame where rows are horizontal and columns are vertical."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipeline.reading_order.config import CONFIG
from pipeline.reading_order.segments import Segments


@dataclass(frozen=True)
class Boxes:
    """Some of `segments`. Arrays have the shape (box_count,). Reading runs toward greater x, then greater y."""

    segments: Segments
    ids: np.ndarray
    left: np.ndarray
    right: np.ndarray
    y: np.ndarray
    """Of the center."""
    height: np.ndarray
    angle: np.ndarray
    """Relative to the frame; 0 where the segment is too short to have a reliable direction."""
    is_mirrored: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, indices: np.ndarray) -> "Boxes":
        arrays = (self.ids, self.left, self.right, self.y, self.height, self.angle)
        ids, left, right, y, height, angle = (array[indices] for array in arrays)
        return Boxes(self.segments, ids, left, right, y, height, angle, self.is_mirrored)

    @cached_property
    def text_height(self) -> float:
        return get_median(self.height)

    @cached_property
    def bands(self) -> "Bands":
        half_core = CONFIG.core_fraction / 2 * self.height
        return Bands(self, *find_runs(self.y - half_core, self.y + half_core))

    def split_columns(self) -> list[np.ndarray]:
        """Return the indices of each group of boxes between gutters, by increasing x."""
        order, offsets = find_runs(self.left, self.right + CONFIG.min_gutter_width * self.text_height)
        return np.split(order, offsets[1:-1])

    def measure_overlap(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the vertical overlap of each pair of indices, as a fraction of its smaller height."""
        overlap = (self.height[first] + self.height[second]) / 2 - np.abs(self.y[first] - self.y[second])
        return np.minimum(overlap / np.minimum(self.height[first], self.height[second]), 1)


@dataclass(frozen=True)
class Bands:
    """Groups of boxes between horizontal gaps, from the top. Band `i` is `order[offsets[i]:offsets[i + 1]]`."""

    boxes: Boxes
    order: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def select(self, start: int, end: int) -> Boxes:
        return self.boxes[self.order[self.offsets[start] : self.offsets[end]]]

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce `values` (box_count,) to (band_count,)."""
        return operation.reduceat(values[self.order], self.offsets[:-1])

    @cached_property
    def labels(self) -> np.ndarray:
        """int (box_count,): each box's band."""
        labels = np.empty(len(self.order), int)
        labels[self.order] = np.repeat(np.arange(len(self)), np.diff(self.offsets))
        return labels

    @cached_property
    def font_sizes(self) -> np.ndarray:
        """float (band_count,): the largest in each band."""
        return self.reduce(np.maximum, self.boxes.segments.font_sizes[self.boxes.ids])

    @cached_property
    def gaps(self) -> np.ndarray:
        """float (band_count - 1,): the distance from each band to the next."""
        tops = self.reduce(np.minimum, self.boxes.y - self.boxes.height / 2)
        bottoms = self.reduce(np.maximum, self.boxes.y + self.boxes.height / 2)
        return tops[1:] - bottoms[:-1]


def get_median(values: np.ndarray) -> float:
    """Return the upper median. On short arrays this is many times faster than `np.median`."""
    return float(np.sort(values)[len(values) // 2])


def find_runs(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the intervals by start, and the offsets in it of the groups that gaps separate."""
    order = np.argsort(starts, kind="stable")
    is_first = np.ones(len(order) + 1, bool)
    is_first[1:-1] = starts[order[1:]] > np.maximum.accumulate(ends[order])[:-1]
    return order, np.flatnonzero(is_first)


def find_streaks(flags: np.ndarray) -> np.ndarray:
    """Return int (streak_count, 2): the start and end of each streak of true values."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def project_segments(segments: Segments, ids: np.ndarray) -> Boxes:
    """Return the segments `ids` in the frame of their dominant direction, with skew and perspective removed."""
    corners = segments.corners[ids]
    corners = corners - corners.mean()
    corners = corners * np.exp(-1j * _estimate_direction(_get_baselines(corners)))
    heights = np.maximum(np.abs(corners[:, 3] - corners[:, 0]), 1)
    is_inlier = np.abs(np.angle(_get_baselines(corners))) < CONFIG.frame.max_inlier_angle
    if is_inlier.sum() >= CONFIG.frame.min_dewarp_lines:
        corners = _dewarp_corners(corners, is_inlier, get_median(heights))
    baselines = _get_baselines(corners)
    angles = np.angle(baselines) * (np.abs(baselines) > CONFIG.min_oriented_aspect * heights)
    is_tilted = np.abs(np.angle(baselines)) > CONFIG.frame.max_inlier_angle
    heights = np.where(is_tilted, np.maximum(np.ptp(corners.imag, axis=1), 1), heights)
    return Boxes(segments, ids, corners.real.min(1), corners.real.max(1), corners.imag.mean(1), heights, angles)


def orient_boxes(boxes: Boxes) -> Boxes:
    """Return `boxes` in their own direction, and mirrored if their script runs right to left."""
    was_mirrored = boxes.is_mirrored
    if abs(get_median(boxes.angle)) > CONFIG.frame.max_inherited_angle:
        boxes = project_segments(boxes.segments, boxes.ids)
    votes = boxes.segments.right_to_left_votes[boxes.ids].sum()
    is_mirrored = bool(votes > 0) if votes else was_mirrored
    if is_mirrored == boxes.is_mirrored:
        return boxes
    return replace(boxes, left=-boxes.right, right=-boxes.left, is_mirrored=is_mirrored)


def _get_baselines(corners: np.ndarray) -> np.ndarray:
    return (corners[:, 1] - corners[:, 0] + corners[:, 2] - corners[:, 3]) / 2


def _estimate_direction(baselines: np.ndarray) -> float:
    """Return the median angle, weighted by length; that of the horizontal lines, if the lines disagree."""
    angles = np.angle(baselines)
    order = np.argsort(np.angle(baselines * np.exp(-1j * np.angle(baselines.sum()))))
    lengths = np.abs(baselines)[order].cumsum()
    median = angles[order[np.searchsorted(lengths, lengths[-1] / 2)]]
    is_horizontal = np.abs(angles) < np.pi / 4
    agreement = np.mean(np.cos(angles - median) > np.cos(np.pi / 4))
    if agreement < CONFIG.frame.min_direction_agreement and is_horizontal.any() and not is_horizontal.all():
        return _estimate_direction(baselines[is_horizontal])
    return float(median)


def _dewarp_corners(corners: np.ndarray, is_inlier: np.ndarray, text_height: float) -> np.ndarray:
    """Fit the lines' slopes as a linear function of y, then search for corrections that align rows and edges.

    The direction of a short line is imprecise, so a table's tilt shows only in the positions of its cells.
    """
    config = CONFIG.frame
    baselines = _get_baselines(corners)[is_inlier]
    aspects = np.abs(baselines) / text_height
    half_width = max(np.abs(corners.real).max(), 1)
    half_height = max(np.abs(corners.imag).max(), 1)
    design = np.stack([aspects, aspects * corners[is_inlier].imag.mean(1) / half_height], 1)
    regularizer = np.eye(2) * get_median(aspects) ** 2
    slope, fan = np.linalg.solve(design.T @ design + regularizer, design.T @ (aspects * np.angle(baselines)))
    corners = corners - 1j * (slope + fan * corners.imag / half_height) * corners.real

    def align(displacement: np.ndarray, limit: float) -> np.ndarray:
        scale = config.bin_size * text_height
        anchors = _get_anchors(corners[is_inlier]) / scale
        return corners + displacement * _search_alignment(anchors, _get_anchors(displacement[is_inlier]) / scale, limit)

    corners = align(1j * corners, min(config.max_rotation, config.rotation_uncertainty / max(np.mean(aspects), 1)))
    for limit in config.shear_limits:
        previous = corners
        corners = align(corners.imag, limit)
        corners = align(corners.imag * corners.real / half_width, limit)
        if np.array_equal(corners, previous):
            break
    max_slope = config.max_row_drift * text_height / (2 * half_width)
    corners = align(1j * corners.real, max_slope)
    return align(1j * corners.real * corners.imag / half_height, 2 * max_slope)


def _search_alignment(anchors: np.ndarray, displacement: np.ndarray, limit: float) -> float:
    """Return the multiple of `displacement`, up to `limit`, that aligns `anchors` best. Both are complex (3, count)."""
    steps = np.linspace(-1, 1, CONFIG.frame.search_steps)
    candidates = anchors + limit * steps[:, None, None] * displacement
    scores = 1 - CONFIG.frame.min_alignment_gain * np.abs(steps)
    if displacement.real.any():
        scores *= _score_alignment(candidates.real.reshape(-1, anchors.shape[1])).reshape(len(steps), -1).sum(1)
    if displacement.imag.any():
        scores *= _score_alignment(candidates[:, 1].imag)
    return float(limit * steps[np.argmax(scores)])


def _get_anchors(corners: np.ndarray) -> np.ndarray:
    """Return (3, segment_count): the start, center and end of each segment's center line."""
    return np.stack([(corners[:, 0] + corners[:, 3]) / 2, corners.mean(1), (corners[:, 1] + corners[:, 2]) / 2])


def _score_alignment(positions: np.ndarray) -> np.ndarray:
    """Return (step_count,): for each row of `positions`, its length plus the pairs within about 1 of each other."""
    subdivisions = 4
    bins = (subdivisions * (positions - positions.min())).astype(np.int64)
    bins += np.arange(len(bins))[:, None] * (bins.max() + subdivisions + 1)
    bins.sort(axis=1)
    flat = bins.ravel()
    ranks = np.arange(1, flat.size + 1)
    pair_counts = sum(np.searchsorted(flat, flat + reach, "right") - ranks for reach in (1, subdivisions))
    return np.reshape(pair_counts, bins.shape).sum(1) + float(bins.shape[1])
