"""Finds the vertical gaps of a region, and decides which of them are read across."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pipeline.reading_order.background import find_boundaries
from pipeline.reading_order.boxes import Boxes, get_median
from pipeline.reading_order.config import CONFIG
from pipeline.reading_order.prose import Column, classify_columns, find_interruptions


class _Gutter(NamedTuple):
    boxes: Boxes  # the section that it passes through
    is_after: np.ndarray  # bool (box_count,)
    first: Boxes  # the column before it
    second: Boxes  # the column after it
    is_enclosed: bool  # other text adjoins the section closely


def split_region(boxes: Boxes, image: np.ndarray | None) -> list[Boxes]:
    """Return the parts of a region that are read one after the other; only the region, if it is read across."""
    bands = boxes.bands
    is_used = np.zeros(len(bands), bool)
    cuts = {0, len(bands)}
    columns: dict[int, list[Boxes]] = {}
    for start, end in _find_gutter_ranges(boxes):
        enclosed_end_count = _count_enclosed_ends(boxes, start, end)
        if is_used[start:end].any() or enclosed_end_count == 2:
            continue
        section = bands.select(start, end)
        labels, interruptions = _analyze_section(section, enclosed_end_count > 0, image)
        is_used[start:end] = labels.any()
        if interruptions:
            cuts.update(start + index for index in interruptions)
        elif labels.any():
            cuts.update((start, end))
            columns[start] = [section[labels == label] for label in range(labels.max() + 1)]
    return [part for start, end in pairwise(sorted(cuts)) for part in columns.get(start, [bands.select(start, end)])]


def _find_gutter_ranges(boxes: Boxes) -> list[tuple[int, int]]:
    """Return the maximal ranges of bands that a gutter passes through with text on both sides, best first."""
    bands = boxes.bands
    origin = boxes.left.min()
    margin = CONFIG.min_gutter_width * boxes.text_height
    extent = boxes.right.max() + margin - origin
    bin_size = max(boxes.text_height / CONFIG.bins_per_height, extent / CONFIG.max_bin_count)
    starts = np.ceil((boxes.left - origin) / bin_size).astype(int)
    ends = np.ceil((boxes.right + margin - origin) / bin_size).astype(int)
    changes = np.zeros((ends.max() + 1, len(bands) + 2), np.int16)
    np.add.at(changes, (starts, bands.labels + 1), 1)
    np.add.at(changes, (ends, bands.labels + 1), -1)
    is_free = changes.cumsum(0, dtype=np.int16) == 0
    is_free[:, [0, -1]] = False
    # Only the bins where a box ends can begin a gutter.
    xs = np.unique(ends)
    x_indices, edges = np.nonzero(is_free[xs, 1:] != is_free[xs, :-1])
    has_before = xs[:, None] >= bands.reduce(np.minimum, ends)
    has_after = xs[:, None] < bands.reduce(np.maximum, starts)
    is_inner = has_before & has_after
    is_staggered = is_free[xs, 2:-1] & (bands.gaps < CONFIG.max_stagger_gap * boxes.text_height)
    is_inner[:, :-1] |= (
        is_staggered & (has_before[:, 1:] != has_before[:, :-1]) & (has_after[:, 1:] != has_after[:, :-1])
    )
    inner_counts = np.pad(is_inner.cumsum(1), ((0, 0), (1, 0)))
    x_indices = x_indices[::2]
    range_starts = edges[::2]
    range_ends = edges[1::2]
    supports = inner_counts[x_indices, range_ends] - inner_counts[x_indices, range_starts]
    # A range that ends between two tightly set rows of several columns is likely a chance extension of a gutter.
    is_tight = bands.gaps < get_median(np.append(bands.gaps, 0)) + CONFIG.prose.min_extra_gap * boxes.text_height
    has_columns = np.diff(bands.offsets) > 1
    weights = np.where(np.pad(is_tight & has_columns[1:] & has_columns[:-1], 1), CONFIG.mid_column_weight, 1)
    order = np.lexsort((range_starts - range_ends, -supports * weights[range_starts] * weights[range_ends]))
    order = order[supports[order] > 0]
    return list(dict.fromkeys(zip(range_starts[order].tolist(), range_ends[order].tolist(), strict=True)))


def _count_enclosed_ends(boxes: Boxes, start: int, end: int) -> int:
    """Return how many ends of a short range of bands adjoin text of their size, like the lines of a paragraph."""
    config = CONFIG.prose
    if end - start >= config.min_enclosed_rows:
        return 0
    bands = boxes.bands
    max_gap = bands.gaps[start : end - 1].max(initial=0) + config.min_extra_gap * boxes.text_height
    return sum(
        bands.gaps[index] < max_gap and bands.font_sizes[outer] < config.min_heading_ratio * bands.font_sizes[inner]
        for index, outer, inner in ((start - 1, start - 1, start), (end - 1, end, end - 1))
        if 0 <= outer < len(bands)
    )


def _analyze_section(boxes: Boxes, is_enclosed: bool, image: np.ndarray | None) -> tuple[np.ndarray, list[int]]:
    """Classify the gutters that pass through all of `boxes`.

    Returns:
        int (box_count,): the number of separating gutters before each box; and the bands above which the section
        must be cut before it is split at those gutters.
    """
    members = boxes.split_columns()
    columns = classify_columns([boxes[indices] for indices in members])
    labels = np.zeros(len(boxes), int)
    is_filled = np.zeros(len(boxes), bool)
    is_filled[members[0]] = columns[0].is_filled
    has_prose = False
    for index, (first, second) in enumerate(pairwise(columns), 1):
        is_filled[members[index]] = second.is_filled
        is_after = boxes.left >= second.boxes.left.min()
        if not _is_wider_than_spaces(first.boxes, second.boxes):
            continue
        is_narrow = second.boxes.left.min() - first.boxes.right.max() < CONFIG.prose.min_cell_gap * boxes.text_height
        if is_enclosed and is_narrow:
            continue
        if _is_prose_gutter(first, second):
            has_prose = True
            labels += is_after
        elif _is_independent(_Gutter(boxes, is_after, first.boxes, second.boxes, is_enclosed), image):
            labels += is_after
    if not labels.any():
        return labels, []
    return labels, find_interruptions(boxes, is_filled, labels) if has_prose else _find_section_gaps(boxes, labels)


def _is_wider_than_spaces(first: Boxes, second: Boxes) -> bool:
    space_width = get_median(first.segments.space_widths[np.concatenate([first.ids, second.ids])])
    width = np.sort(second.left)[len(second) // 4] - np.sort(first.right)[-1 - len(first) // 4]
    return width > min(CONFIG.prose.min_gutter_ratio * space_width, CONFIG.min_section_gap * first.text_height)


def _is_prose_gutter(first: Column, second: Column) -> bool:
    """Prose is separate from other prose, and from any dense column whose rows do not match its own one to one."""
    width_ratio = min(first.width, second.width) / max(first.width, second.width, 1)
    if first.is_prose and second.is_prose and width_ratio > CONFIG.prose.min_ragged_width_ratio:
        return True
    is_first_prose, is_second_prose = (column.is_prose and not column.is_ragged for column in (first, second))
    if is_first_prose == is_second_prose:
        return is_first_prose or (first.is_prose and second.is_prose and not _have_same_row_count(first, second))
    prose, other = (first, second) if is_first_prose else (second, first)
    prose_row_count = len(prose.boxes.bands)
    other_row_count = len(other.boxes.bands)
    if _is_majority(other.boxes.segments.is_numeric[other.boxes.ids]) or prose_row_count < CONFIG.prose.min_table_rows:
        return False
    if _is_majority(other.boxes.segments.is_label[other.boxes.ids]):
        return False
    has_same_width = width_ratio > CONFIG.prose.min_width_ratio
    if _have_same_row_count(first, second):
        return (
            has_same_width and other.boxes.segments.word_counts[other.boxes.ids].mean() >= CONFIG.prose.min_word_count
        )
    if has_same_width:
        return True
    if other_row_count < CONFIG.prose.min_table_rows:
        return False
    pitch = get_median(prose.boxes.bands.gaps) + prose.boxes.text_height
    return bool(np.mean(other.boxes.bands.gaps < pitch) > CONFIG.min_matched_fraction)


def _have_same_row_count(first: Column, second: Column) -> bool:
    row_counts = len(first.boxes.bands), len(second.boxes.bands)
    return min(row_counts) > CONFIG.min_matched_fraction * max(row_counts)


def _is_majority(flags: np.ndarray) -> bool:
    return bool(np.count_nonzero(flags) >= CONFIG.min_value_fraction * len(flags))


def _is_independent(gutter: _Gutter, image: np.ndarray | None) -> bool:
    """Return whether the two sides of a gutter are unrelated, like separate signs or a sidebar and its page."""
    boxes, is_after, first, second, _ = gutter
    segments = boxes.segments
    sparse, dense = _pair_nearest_rows(boxes, is_after)
    if not len(sparse):
        return False
    if _is_majority(np.abs(boxes.angle[sparse] - boxes.angle[dense]) > CONFIG.max_aligned_angle):
        return True
    has_values = _is_majority(segments.is_numeric[second.ids]) or _is_majority(segments.is_label[first.ids])
    has_values |= len(first) == np.count_nonzero(~is_after) and _is_majority(segments.is_numeric[first.ids])
    if has_values and len(sparse) >= CONFIG.prose.min_table_rows:
        return False
    if image is not None and _is_on_separate_surfaces(boxes, sparse, dense, (first, second), image):
        return True
    return not has_values and _has_unrelated_rows(gutter, sparse, dense)


def _has_unrelated_rows(gutter: _Gutter, sparse: np.ndarray, dense: np.ndarray) -> bool:
    """Return whether the pairs of boxes differ in position or size, or are centered like the lines of signs."""
    boxes, _, first, second, is_enclosed = gutter
    segments = boxes.segments
    min_row_count = CONFIG.prose.min_table_rows
    is_short = not is_enclosed and 1 < max(len(first), len(second)) <= CONFIG.max_sign_rows
    could_be_table = len(first) == len(second) and len(boxes) >= CONFIG.min_centered_table_cells
    if is_short and not could_be_table and _is_centered(first) and _is_centered(second):
        return True

    size_ratios = np.log(segments.font_sizes[boxes.ids[sparse]] / segments.font_sizes[boxes.ids[dense]])
    is_conflict = boxes.measure_overlap(sparse, dense) < CONFIG.min_aligned_overlap
    is_conflict |= np.abs(boxes.angle[sparse] - boxes.angle[dense]) > CONFIG.max_aligned_angle
    is_conflict |= np.abs(size_ratios) > np.log(CONFIG.max_aligned_size_ratio)
    is_misaligned = bool(is_conflict.mean() > CONFIG.max_conflict_fraction)
    are_lists = min(len(first), len(second)) >= min_row_count
    are_lists &= not segments.is_numeric[np.concatenate([first.ids, second.ids])].any()
    numeric_count = np.count_nonzero(segments.is_numeric[boxes.ids])
    if not are_lists and numeric_count >= max(CONFIG.min_numeric_fraction * len(boxes), 2):
        return is_misaligned and int(is_conflict.sum()) >= min_row_count

    offset_spread = np.std(boxes.y[sparse] - boxes.y[dense]) / boxes.text_height
    if is_misaligned or (offset_spread > CONFIG.max_offset_spread and len(sparse) >= min_row_count):
        return True
    return is_short and bool(abs(size_ratios.mean()) > np.log(CONFIG.max_sign_size_ratio))


def _pair_nearest_rows(boxes: Boxes, is_after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each box of the sparser side with the nearest in y on the other, if they overlap. Return their indices."""
    sparse, dense = sorted((np.flatnonzero(is_after), np.flatnonzero(~is_after)), key=len)
    dense = dense[np.argsort(boxes.y[dense])]
    midpoints = (boxes.y[dense[1:]] + boxes.y[dense[:-1]]) / 2
    dense = dense[np.searchsorted(midpoints, boxes.y[sparse])]
    is_level = boxes.measure_overlap(sparse, dense) > 0
    return sparse[is_level], dense[is_level]


def _is_on_separate_surfaces(
    boxes: Boxes, sparse: np.ndarray, dense: np.ndarray, columns: tuple[Boxes, Boxes], image: np.ndarray
) -> bool:
    """Return whether the pairs lie on different signs. Keys or buttons of one color and one line are no signs."""
    corners = boxes.segments.corners
    step = len(sparse) // CONFIG.max_sign_rows + 1
    has_strip, has_other_color = find_boundaries(
        image, corners[boxes.ids[sparse[::step]]], corners[boxes.ids[dense[::step]]]
    )
    if not _is_majority(has_strip):
        return False
    gaps = np.maximum(boxes.left[sparse] - boxes.right[dense], boxes.left[dense] - boxes.right[sparse])
    if _is_majority(has_other_color) or gaps.min() > CONFIG.max_button_gap * boxes.text_height:
        return True
    stacks = (corners[column.ids[np.argsort(column.y)]] for column in columns if len(column) > 1)
    return not all(find_boundaries(image, stack[:-1], stack[1:])[0].all() for stack in stacks)


def _is_centered(column: Boxes) -> bool:
    tolerance = CONFIG.max_center_spread * column.text_height
    return bool(np.ptp(column.left + column.right) / 2 < tolerance < min(np.ptp(column.left), np.ptp(column.right)))


def _is_menu_bar(boxes: Boxes) -> bool:
    """Return whether `boxes` are one row of three or more closely spaced items."""
    gaps = np.sort(boxes.left)[1:] - np.sort(boxes.right)[:-1]
    is_one_row = np.ptp(boxes.y) < CONFIG.prose.max_cell_offset * boxes.text_height
    return bool(len(gaps) > 1 and is_one_row and gaps.max() < CONFIG.max_menu_gap * boxes.text_height)


def _find_section_gaps(boxes: Boxes, labels: np.ndarray) -> list[int]:
    """Return the bands below a wide gap or a menu bar, and where the first column starts if another has ended."""
    bands = boxes.bands
    is_wide = bands.gaps > CONFIG.min_section_gap * np.maximum(bands.font_sizes[1:], bands.font_sizes[:-1])
    if len(bands) > 2:
        is_wide &= bands.gaps > CONFIG.min_block_gap_ratio * bands.gaps.min()
    cuts = set((np.flatnonzero(is_wide) + 1).tolist())
    first_band = bands.labels[labels == 0].min()
    if any(bands.labels[labels == label].max() < first_band for label in range(1, labels.max() + 1)):
        cuts.add(first_band)
    if len(bands) > 1 and _is_menu_bar(bands.select(0, 1)) and not _is_menu_bar(bands.select(1, 2)):
        cuts.add(1)
    return sorted(cuts)
