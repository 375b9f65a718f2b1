"""Layout analysis: puts lines in reading order, and assigns their blocks and rows.

A region is split recursively at each gutter that separates prose columns or unrelated text. What remains is read
across, row by row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from pipeline.reading_order.boxes import Boxes, orient_boxes, project_segments
from pipeline.reading_order.config import CONFIG
from pipeline.reading_order.gutters import split_region
from pipeline.reading_order.rows import find_block_starts, group_rows
from pipeline.reading_order.segments import join_lines, slice_line, split_lines
from pipeline.result import Line


def arrange_lines(lines: Sequence[Line], image: np.ndarray | None = None) -> tuple[Line, ...]:
    """Return `lines` in reading order, with `block` and `row` set.

    A line that crosses a gutter is split there, and lines with only a space between them are joined.
    `image`, uint8 (height, width, 3), separates signs whose lines are aligned like the cells of a table.
    """
    if len(lines) < 2:
        return tuple(replace(line, block=0, row=0) for line in lines)
    segments = split_lines(lines)
    arranged: list[Line] = []
    block_index = -1
    row_index = -1
    for region in _find_regions(project_segments(segments, np.arange(len(segments.corners))), image):
        rows = group_rows(region)
        for row, is_block_start in zip(rows, find_block_starts(region, rows, image).tolist(), strict=True):
            block_index += is_block_start
            row_index += 1
            cells = _build_cells(lines, region[np.array(row)])
            arranged += [replace(cell, block=block_index, row=row_index) for cell in cells]
    if image is not None:
        arranged = [_clip_line(line, image.shape[1], image.shape[0]) for line in arranged]
    return tuple(arranged)


def _clip_line(line: Line, width: int, height: int) -> Line:
    """Keep the corners of a split or joined line inside the image."""
    if all(0 <= x <= width and 0 <= y <= height for x, y in line.quad):
        return line
    return replace(line, quad=np.clip(line.quad, 0, (width, height)).tolist())


def _find_regions(boxes: Boxes, image: np.ndarray | None, depth: int = 0) -> Iterator[Boxes]:
    """Yield the regions that are read across, in reading order."""
    boxes = orient_boxes(boxes)
    parts = split_region(boxes, image) if len(boxes) > 1 and depth < CONFIG.max_depth else [boxes]
    if len(parts) == 1:
        yield boxes
    else:
        for part in parts:
            yield from _find_regions(part, image, depth + 1)


def _build_cells(lines: Sequence[Line], row: Boxes) -> list[Line]:
    """Return the cells of a row. Segments of one detected line rejoin, as do read lines with only a space between."""
    segments = row.segments
    font_sizes = segments.font_sizes[row.ids]
    is_space = row.left[1:] - row.right[:-1] < CONFIG.max_space_width * np.minimum(font_sizes[1:], font_sizes[:-1])
    is_space &= np.abs(np.diff(np.log(font_sizes))) < np.log(CONFIG.max_sign_size_ratio)
    is_space &= np.abs(np.diff(row.angle)) < CONFIG.max_aligned_angle
    cells: list[list[Line]] = []
    for line_index, members in groupby(enumerate(row.ids.tolist()), lambda item: segments.line_indices[item[1]]):
        positions, ids = zip(*members, strict=True)
        if not (cells and is_space[positions[0] - 1] and lines[line_index].text):
            cells.append([])
        for _, run in groupby(enumerate(sorted(ids)), lambda item: item[1] - item[0]):
            ranges = [segments.word_ranges[segment_id] for _, segment_id in run]
            cells[-1].append(slice_line(lines[line_index], ranges[0][0], ranges[-1][1]))
    return [join_lines(parts) for parts in cells]
