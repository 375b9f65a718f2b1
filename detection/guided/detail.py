"""Locates fine print by its edges, at a resolution where it is visible, without the network."""

from typing import NamedTuple

import cv2
import numpy as np

from detection.guided.config import DetailConfig


class PrintMap(NamedTuple):
    is_print: np.ndarray  # bool (rows, columns) of blocks: many strong edges near a flat background
    is_document: bool  # the image is mostly blank or print


def locate_print(gray: np.ndarray, config: DetailConfig) -> PrintMap:
    """Classify the blocks of uint8 (height, width) from a sample of its rows. Both sides must exceed a block's."""
    steps = _compute_steps(gray, config.block_size, config.row_step)

    def measure_density(step: np.ndarray, threshold: int) -> np.ndarray:
        return _measure_density(step, threshold, config.block_size, config.row_step)

    flat_density = 1 - measure_density(cv2.max(*steps), config.max_flat_step)
    edge_count = np.count_nonzero(np.minimum(*(measure_density(step, config.min_edge_step) for step in steps)))
    x_density, y_density = (measure_density(step, config.min_print_step) for step in steps)
    is_print = x_density + y_density > config.min_print_density
    is_print &= np.minimum(x_density, y_density) > config.min_direction_density
    is_print &= cv2.dilate(flat_density, None) > config.min_print_flat_density
    if is_print.sum() > config.min_document_print_ratio * edge_count:
        return PrintMap(is_print, True)
    closed = cv2.morphologyEx(is_print.view(np.uint8), cv2.MORPH_CLOSE, None)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(closed, cv2.MORPH_OPEN, None))
    return PrintMap((labels > 0) & (stats[labels, cv2.CC_STAT_AREA] >= config.min_print_blocks), False)


def locate_edges(gray: np.ndarray, config: DetailConfig) -> np.ndarray:
    """Return bool (rows, columns): the blocks with edges in both directions, so neither blank, a rule nor a speck."""
    steps = _compute_steps(gray, config.block_size, 1)
    x_density, y_density = (_measure_density(step, config.min_edge_step, config.block_size, 1) for step in steps)
    _, labels = cv2.connectedComponents((np.minimum(x_density, y_density) > config.min_edge_density).view(np.uint8))
    return (labels > 0) & (np.bincount(labels.ravel(), (x_density + y_density).ravel()) > config.min_edge_sum)[labels]


def _compute_steps(gray: np.ndarray, block_size: int, row_step: int) -> list[np.ndarray]:
    """Return the absolute differences to the right and downwards, over the whole blocks of every `row_step`th row."""
    height, width = ((side - 1) // block_size * block_size for side in gray.shape)
    pixels = gray[:height:row_step, :width]
    return [cv2.absdiff(pixels, gray[dy : height + dy : row_step, 1 - dy : width + 1 - dy]) for dy in (0, 1)]


def _measure_density(steps: np.ndarray, threshold: int, block_size: int, row_step: int) -> np.ndarray:
    """Return float32 (rows, columns): the fraction of each block's `steps` that are above `threshold`."""
    mask = cv2.threshold(steps, threshold, 1, cv2.THRESH_BINARY)[1]
    row_count = block_size // row_step
    counts = mask.reshape(-1, row_count, mask.shape[1]).sum(axis=1, dtype=np.uint8)
    return counts.reshape(len(counts), -1, block_size) @ np.full(block_size, 1 / (row_count * block_size), np.float32)


def sample_patches(rgb: np.ndarray, is_print: np.ndarray, config: DetailConfig) -> np.ndarray:
    """Return one RGB image tiled with patches of `rgb`, spread over the denser half of the print."""
    density = cv2.blur(is_print.astype(np.float32), (5, 3))
    blocks = np.argwhere(is_print & (density >= np.median(density[is_print])))[:, ::-1]
    column_count, row_count = config.patch_grid
    count = column_count * row_count
    centers = (blocks[(2 * np.arange(count) + 1) * len(blocks) // (2 * count)] + 0.5) * config.block_size - 0.5
    patches = [cv2.getRectSubPix(rgb, config.patch_size, center) for center in centers.tolist()]
    return np.vstack([np.hstack(patches[start : start + column_count]) for start in range(0, count, column_count)])


def cover_with_boxes(mask: np.ndarray) -> np.ndarray:
    """Return int (n, 4): disjoint boxes that cover the nonzero cells of `mask`, by recursive cuts along empty lines."""
    boxes = []
    pending = [(0, 0, *mask.shape[::-1])] if mask.any() else []
    while pending:
        left, top, right, bottom = pending.pop()
        window = mask[top:bottom, left:right]
        xs = find_runs(window.max(axis=0) > 0) + left
        ys = find_runs(window.max(axis=1) > 0) + top
        if len(ys) > 1:
            pending += [(left, start, right, end) for start, end in ys]
        elif len(xs) > 1:
            pending += [(start, top, end, bottom) for start, end in xs]
        else:
            boxes.append((xs[0, 0], ys[0, 0], xs[0, 1], ys[0, 1]))
    return np.array(boxes, int).reshape(-1, 4)


def find_runs(mask: np.ndarray) -> np.ndarray:
    """Return int (n, 2): the start and end of each run of True in bool (length,)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
