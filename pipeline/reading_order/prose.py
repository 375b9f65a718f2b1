"""Recognizes columns of prose, and the headings, footers and tables that interrupt them."""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from pipeline.reading_order.boxes import Boxes, find_streaks, get_median
from pipeline.reading_order.config import CONFIG


@dataclass(frozen=True)
class Column:
    boxes: Boxes
    width: float
    is_prose: bool
    is_filled: np.ndarray
    """bool (box_count,): the box's row of text extends across the column."""
    is_ragged: bool = False
    """Many lines end early without ending a paragraph, as the cells of a table do."""


def classify_columns(columns: list[Boxes]) -> list[Column]:
    """Classify neighboring columns. Text as wide as the prose beside it is prose too, even if its words are few."""
    classified = [_classify_column(boxes) for boxes in columns]
    row_count = max((len(column.boxes.bands) for column in classified if column.is_prose), default=0)
    if row_count and any(_has_number_in_each_row(column, row_count) for column in classified):
        return [replace(column, is_prose=False) for column in classified]
    prose_widths = [column.width for column in classified if column.is_prose]
    if len(prose_widths) < 2:
        return classified
    max_difference = (1 - CONFIG.prose.min_width_ratio) * median(prose_widths)
    return [
        replace(column, is_prose=True)
        if abs(column.width - median(prose_widths)) < max_difference and column.is_filled.any()
        else column
        for column in classified
    ]


def _has_number_in_each_row(column: Column, row_count: int) -> bool:
    numeric_count = int(column.boxes.segments.is_numeric[column.boxes.ids].sum())
    return not column.is_prose and numeric_count > CONFIG.min_value_fraction * max(row_count, len(column.boxes))


def _classify_column(boxes: Boxes) -> Column:
    """A column is prose if its lines wrap: each holds several words, and has no room for the first of the next."""
    config = CONFIG.prose
    segments = boxes.segments
    text_height = boxes.text_height
    width = boxes.right.max() - boxes.left.min()
    word_counts = segments.word_counts[boxes.ids]
    if width < config.min_width * text_height:
        return Column(boxes, width, False, np.zeros(len(boxes), bool))
    bands = boxes.bands
    lefts = bands.reduce(np.minimum, boxes.left)
    row_widths = bands.reduce(np.maximum, boxes.right) - lefts
    is_numeric = segments.is_numeric[boxes.ids]
    covered_widths = bands.reduce(np.add, boxes.right - boxes.left)
    mean_gaps = (row_widths - covered_widths) / np.maximum(np.diff(bands.offsets) - 1, 1)
    has_cells = bands.reduce(np.logical_or, is_numeric) & (mean_gaps > config.min_cell_gap * text_height)
    is_text = (
        (covered_widths > config.min_coverage * row_widths) & ~has_cells & ~bands.reduce(np.logical_and, is_numeric)
    )
    is_first = boxes.left == lefts[bands.labels]
    first_word_widths = bands.reduce(np.maximum, segments.first_word_widths[boxes.ids] * is_first)
    # An indent or one long line must not count against the others.
    full_width = np.sort(row_widths)[-1 - len(bands) // 8]
    is_wrapped = is_text[:-1] & (row_widths[:-1] + first_word_widths[1:] + text_height > config.min_fill * full_width)
    is_wrapped &= bands.gaps < config.max_line_gap * text_height
    is_filled = (is_text & (row_widths > config.min_width_ratio * full_width))[bands.labels]
    if not is_wrapped.any():
        return Column(boxes, width, False, is_filled)
    word_count = bands.reduce(np.add, word_counts)[:-1][is_wrapped].mean()
    starts_lowercase = bands.reduce(np.logical_or, segments.starts_lowercase[boxes.ids] & is_first)
    is_continued = starts_lowercase[1:][is_wrapped].mean() >= config.min_lowercase_fraction
    has_words = word_count >= (config.min_lowercase_word_count if is_continued else config.min_word_count)
    streak = np.diff(find_streaks(is_wrapped)).max()
    has_streak = streak >= config.min_wrapped_streak or streak * word_count >= config.min_wrapped_word_count
    is_prose = has_words and (has_streak or is_wrapped.mean() >= config.min_wrapped_fraction)
    is_prose |= len(bands) >= config.min_table_rows and word_counts.sum() >= config.min_long_word_count * len(bands)
    pitches = np.diff(bands.reduce(np.minimum, boxes.y))[is_wrapped]
    if get_median(pitches) > config.max_tight_pitch * get_median(bands.font_sizes):
        is_capitalized = segments.starts_uppercase[boxes.ids].mean() > 1 - config.min_lowercase_fraction
        is_prose &= not is_capitalized and is_wrapped.mean() >= config.min_loose_wrapped_fraction
    is_paragraph_end = bands.reduce(np.logical_or, segments.ends_sentence[boxes.ids])[:-1]
    is_paragraph_end |= bands.gaps > get_median(bands.gaps[is_wrapped]) + config.min_extra_gap * text_height
    is_paragraph_end |= np.diff(lefts) > config.min_indent * text_height
    is_ragged = np.mean(is_text[:-1] & ~is_wrapped & ~is_paragraph_end) > config.max_ragged_fraction
    return Column(boxes, width, bool(is_prose), is_filled, bool(is_ragged))


def find_interruptions(boxes: Boxes, is_filled: np.ndarray, column_labels: np.ndarray) -> list[int]:
    """Return the indices of the bands above which columns of prose end, although their gutter continues.

    `is_filled` and `column_labels` have the shape (box_count,).
    """
    config = CONFIG.prose
    bands = boxes.bands
    if len(bands) < 2:
        return []
    text_height = boxes.text_height
    first_columns = bands.reduce(np.minimum, column_labels)
    is_shared = first_columns < bands.reduce(np.maximum, column_labels)
    has_prose = bands.reduce(np.logical_or, is_filled)
    font_sizes = boxes.segments.font_sizes[boxes.ids]
    is_heading = bands.reduce(np.minimum, font_sizes) > config.min_heading_ratio * get_median(font_sizes)
    is_gap = bands.gaps > max(get_median(bands.gaps), 0) + config.min_extra_gap * text_height
    if len(bands) <= 2 * config.max_margin_rows:  # Columns whose baselines differ form few, tall bands.
        is_gap |= bands.gaps > CONFIG.min_block_gap * text_height
    line_gap = min(max(get_median(bands.gaps), 0), config.max_line_gap * text_height)
    is_section_gap = bands.gaps > 2 * line_gap + config.min_margin_gap * text_height
    y_ranges = bands.reduce(np.maximum, boxes.y) - bands.reduce(np.minimum, boxes.y)
    is_single_row = y_ranges < text_height
    cell_counts = np.diff(bands.offsets)
    has_cells = (cell_counts > np.where(is_shared, column_labels.max() + 1, 1)) & ~has_prose
    cuts = set()

    for row_count in range(1, min(config.max_margin_rows, len(bands) - 1) + 1):
        is_off_first_column = first_columns[:row_count].min() > 0
        is_title = is_off_first_column and (is_gap[row_count - 1] or is_heading[:row_count].all())
        is_header = is_section_gap[row_count - 1] and not is_heading[:row_count].all()
        if is_single_row[:row_count].all() and (is_title or is_header):
            cuts.add(row_count)
        is_short = not has_prose[-row_count:].any() or is_heading[-row_count:].all()
        is_detached = is_section_gap[-row_count] or (is_gap[-row_count] and is_short)
        max_table_gap = CONFIG.min_block_gap_ratio * bands.gaps[-row_count - 1 : -row_count].max(initial=0)
        continues_table = has_cells[-row_count - 1] and bands.gaps[-row_count] < max_table_gap
        if is_single_row[-row_count:].all() and is_detached and not continues_table:
            cuts.add(len(bands) - row_count)

    for index in np.flatnonzero(bands.gaps > 2 * line_gap + config.min_article_gap * text_height) + 1:
        if is_shared[index] and is_shared[max(index - config.min_enclosed_rows, 0) : index].any():
            cuts.add(int(index))

    for start, end in find_streaks(is_heading & ~is_shared):
        if (
            start > 0
            and is_gap[start - 1]
            and is_shared[end : end + config.max_margin_rows].any()
            and is_shared[:start].any()
        ):
            cuts.add(start)

    has_values = has_cells | (cell_counts > 1) & bands.reduce(np.logical_or, boxes.segments.is_numeric[boxes.ids])
    is_other_table = np.pad(has_cells | has_values & ~is_single_row, 1)
    for start, end in find_streaks(has_values & ~has_prose & (y_ranges < config.max_cell_offset * text_height)):
        shared_fraction = is_shared[start:end].mean()
        is_table = end - start >= config.min_table_rows and not (is_other_table[start] or is_other_table[end + 1])
        is_table &= not 0 < shared_fraction < CONFIG.min_matched_fraction
        if is_table and (start == 0 or is_shared[max(start - config.min_table_rows, 0) : start].any()):
            cuts |= {start, end}
    return sorted(cuts - {0, len(bands)})
