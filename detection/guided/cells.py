"""Splits a kernel that runs down a column of a table into one proposal for each row.

To the prior, a column of digits can look like one vertical word. The rows of the words beside it tell them apart.
"""

from dataclasses import replace

import cv2
import numpy as np

from detection.guided.atlas import trace_boxes
from detection.guided.config import CellConfig, ProposalConfig
from detection.guided.detail import find_runs
from detection.guided.proposals import EDGE_POINTS, Proposals, find_dominant_direction
from ocrbase.geometry import get_axes, get_corners, get_extents, normalize_angle, rectify_polygon

_MAX_ROWS = 30000  # cv2.remap takes sides below 32,767


def split_columns(rgb: np.ndarray, lines: Proposals, config: ProposalConfig) -> tuple[Proposals, bool]:
    """Return `lines` with each column replaced by its cells, which keep its line id, and whether there was one."""
    aspects = lines.lengths / lines.heights
    # At four times the angle, rows and columns agree. The rows are the more horizontal of the two.
    dominant = find_dominant_direction(aspects * np.exp(4j * lines.angles), aspects, config, config.cells.min_coherence)
    if dominant is None:
        return lines, False
    directions = aspects * np.exp(2j * lines.angles)
    is_aligned = abs(np.angle(directions / np.sqrt(dominant))) < 2 * config.max_snap_angle
    is_word = is_aligned & (aspects > config.min_directed_length)
    if is_word.sum() < 2:
        return lines, False
    angle = normalize_angle(float(np.angle(directions[is_word].sum())) / 2)
    height = float(np.median(lines.heights[is_word]))
    boxes = get_extents(lines.polygons, angle)
    row_centers = boxes[is_word, 1::2].mean(axis=1)
    widths = (boxes[:, 2] - boxes[:, 0]) / height
    is_kept = np.ones(len(lines), bool)
    parts = []
    for index in np.flatnonzero(~is_aligned & (widths < config.cells.max_width)):
        cell_boxes = _find_cells(rgb, boxes[index], angle, height, row_centers, config.cells)
        if count := len(cell_boxes):
            is_kept[index] = False
            cells = replace(
                lines.take(np.full(count, index)),
                polygons=trace_boxes(cell_boxes, EDGE_POINTS) @ get_axes(angle),
                is_curved=np.zeros(count, bool),
                angles=np.full(count, angle),
                lengths=cell_boxes[:, 2] - cell_boxes[:, 0],
                heights=cell_boxes[:, 3] - cell_boxes[:, 1],
            )
            cells.features["kernel_thickness"] = 0
            parts.append(cells)
    return Proposals.concatenate([lines.take(is_kept), *parts]), any(len(cells) > 1 for cells in parts)


def _find_cells(
    rgb: np.ndarray, box: np.ndarray, angle: float, height: float, row_centers: np.ndarray, config: CellConfig
) -> np.ndarray:
    """Return (n, 4): the cells within `box`, in the frame at `angle`; none unless its text lies in the words' rows."""
    left, top, right, bottom = box + np.array([0, -1, 0, 1]) * config.margin * height
    row_count = min(round((bottom - top) / height * config.text_height_pixels), _MAX_ROWS)
    crop = rectify_polygon(rgb, get_corners(left, top, right, bottom) @ get_axes(angle), row_count)
    contrasts = np.ptp(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), axis=1)
    runs = find_runs(contrasts > config.min_contrast_ratio * contrasts.max())
    runs = top + runs[(runs[:, 0] > 0) & (runs[:, 1] < row_count)] * (bottom - top) / row_count
    ratios = (runs[:, 1] - runs[:, 0]) / height
    centers = runs.mean(axis=1)
    offsets = abs(centers[:, None] - row_centers).min(axis=1) / height
    is_cell = (ratios > config.height_range[0]) & (ratios < config.height_range[1]) & (offsets < config.max_offset)
    min_count = 2 if box[3] - box[1] > config.min_height * height else 1
    if is_cell.sum() < min_count or ratios[is_cell].sum() < config.min_cell_fraction * ratios.sum():
        return np.zeros((0, 4))
    radii = np.maximum(ratios, 1)[:, None] * height / 2 * (0, -1, 0, 1)
    return (np.array([left, 0, right, 0]) + centers[:, None] * (0, 1, 0, 1) + radii)[ratios > config.height_range[0]]
