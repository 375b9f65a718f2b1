"""Groups a region that is read across into rows, and its rows into blocks."""

from itertools import pairwise

import numpy as np

from pipeline.reading_order.background import find_boundaries
from pipeline.reading_order.boxes import Boxes
from pipeline.reading_order.config import CONFIG


def group_rows(boxes: Boxes) -> list[list[int]]:
    """Return the indices of each row's boxes, in reading order.

    Boxes are linked to their neighbors, best pair first, so that a row may drift across a curved page. Boxes of
    unequal height are linked last, so that a tall one cannot join cells of two rows.
    """
    first, second = _find_row_neighbors(boxes)
    distances = (boxes.left[second] - boxes.right[first]) / boxes.text_height
    offsets = np.abs(boxes.y[first] - boxes.y[second]) / np.maximum(boxes.height[first], boxes.height[second])
    is_unequal = np.abs(np.log(boxes.height[first] / boxes.height[second])) > np.log(CONFIG.max_aligned_size_ratio)
    order = np.lexsort((offsets + CONFIG.row_distance_weight * distances, is_unequal))
    rows = [[index] for index in range(len(boxes))]
    spans = list(zip(boxes.left.tolist(), boxes.right.tolist(), strict=True))
    for left_index, right_index in zip(first[order].tolist(), second[order].tolist(), strict=True):
        if rows[left_index] is not rows[right_index]:
            merged = sorted(rows[left_index] + rows[right_index], key=spans.__getitem__)
            if not any(_is_stacked(spans[before], spans[after]) for before, after in pairwise(merged)):
                for index in merged:
                    rows[index] = merged
    ys = boxes.y.tolist()
    distinct = [row for index, row in enumerate(rows) if row[0] == index]
    return sorted(distinct, key=lambda row: (sum(ys[index] for index in row) / len(row), spans[row[0]]))


def _is_stacked(before: tuple[float, float], after: tuple[float, float]) -> bool:
    """Return whether two x intervals share more than half of the shorter one."""
    return min(before[1], after[1]) - after[0] > min(before[1] - before[0], after[1] - after[0]) / 2


def _find_row_neighbors(boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of indices, the left box first, that overlap vertically and are near each other within a band."""
    order = np.lexsort((boxes.left, boxes.bands.labels))
    by_y = np.argsort(boxes.y, kind="stable")
    steps = range(1, CONFIG.row_neighbor_count + 1)
    first = np.concatenate([indices[:-step] for indices in (order, by_y) for step in steps])
    second = np.concatenate([indices[step:] for indices in (order, by_y) for step in steps])
    is_match = boxes.measure_overlap(first, second) > CONFIG.min_row_overlap
    is_match &= np.cos(boxes.angle[first] - boxes.angle[second]) > np.cos(np.pi / 4)
    first = first[is_match]
    second = second[is_match]
    is_swapped = boxes.left[first] > boxes.left[second]
    return np.where(is_swapped, second, first), np.where(is_swapped, first, second)


def find_block_starts(boxes: Boxes, rows: list[list[int]], image: np.ndarray | None) -> np.ndarray:
    """Return bool (row_count,): whether the row starts a block. Evenly spaced rows of a table form one block."""
    if len(rows) == 1:
        return np.ones(1, bool)
    order = np.concatenate(rows)
    offsets = np.cumsum([0, *map(len, rows[:-1])])
    is_tabular = np.array([len({boxes.segments.line_indices[boxes.ids[index]] for index in row}) > 1 for row in rows])
    tops = np.minimum.reduceat((boxes.y - boxes.height / 2)[order], offsets)
    bottoms = np.maximum.reduceat((boxes.y + boxes.height / 2)[order], offsets)
    lefts = np.minimum.reduceat(boxes.left[order], offsets)
    rights = np.maximum.reduceat(boxes.right[order], offsets)
    font_sizes = np.maximum.reduceat(boxes.segments.font_sizes[boxes.ids[order]], offsets)
    gaps = (tops[1:] - bottoms[:-1]) / np.maximum(font_sizes[1:], font_sizes[:-1])
    padded = np.pad(gaps, 1, constant_values=np.inf)
    neighbor_gaps = np.minimum(padded[:-2], padded[2:])
    is_in_table = is_tabular[1:] & is_tabular[:-1]
    is_uneven = gaps > CONFIG.min_block_gap_ratio * neighbor_gaps
    is_wide = gaps > CONFIG.min_section_gap
    is_start = np.where(is_in_table, is_wide & is_uneven, is_wide | is_uneven & (gaps > CONFIG.min_block_gap))
    is_disjoint = np.maximum(lefts[1:], lefts[:-1]) > np.minimum(rights[1:], rights[:-1])
    is_start |= is_disjoint & (gaps > CONFIG.min_block_gap)
    firsts = order[offsets]
    is_sign = ~is_tabular[1:] & ~is_tabular[:-1]
    is_start |= is_sign & (np.abs(np.diff(boxes.angle[firsts])) > CONFIG.frame.max_inlier_angle)
    if image is not None and is_sign.any():
        corners = boxes.segments.corners[boxes.ids[firsts]]
        has_strip, has_other_color = find_boundaries(image, corners[:-1][is_sign], corners[1:][is_sign])
        is_start[is_sign] |= has_other_color | has_strip & (gaps[is_sign] > CONFIG.min_block_gap)
    return np.concatenate([[True], is_start])
