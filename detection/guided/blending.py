"""Blends the maps of two scale passes, each where the text has a height that suits it.

Maps are float32 (CHANNELS, rows, columns), as in `PriorMaps`.
"""

import math

import cv2
import numpy as np

from detection.guided.config import BlendConfig
from detection.guided.maps import HEIGHT, STRIDE, TEXT


def resize_maps(maps: np.ndarray, columns: int, rows: int) -> np.ndarray:
    resized = np.empty((len(maps), rows, columns), np.float32)
    for source, target in zip(maps, resized, strict=True):
        cv2.resize(source, (columns, rows), dst=target)
    resized[HEIGHT] += math.log(columns * rows / maps[0].size) / 2
    return resized


def blend_maps(
    fine: np.ndarray, coarse: np.ndarray, ratio: float, config: BlendConfig, fine_weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """Return the blend of two passes on one grid. `coarse` was computed at a scale `ratio` times smaller."""
    min_height, max_height = config.height_range

    def compute_fitness(log_heights: np.ndarray, divisor: float) -> np.ndarray:
        heights = np.exp(log_heights) * np.float32(STRIDE / divisor)
        return 1 / (1 + np.square(np.square(min_height / heights)) + np.square(np.square(heights / max_height)))

    # Text that is too small for the fine pass is smaller still for the coarse one, so that does not count against it.
    clipped_heights = np.maximum(fine[HEIGHT], math.log(min_height / STRIDE))
    fine_confidence = np.square(fine[TEXT]) * compute_fitness(clipped_heights, 1) + 1e-9
    coarse_validity = 1 - 0.999 * _detect_paragraphs(fine_confidence, fine[HEIGHT], coarse[HEIGHT], config)
    coarse_confidence = np.square(coarse[TEXT]) * compute_fitness(coarse[HEIGHT], ratio) + 1e-9
    coarse_confidence *= config.coarse_weight * coarse_validity
    log_heights = cv2.blur(fine_confidence * fine[HEIGHT] + coarse_confidence * coarse[HEIGHT], (3, 3))
    log_heights /= cv2.blur(fine_confidence + coarse_confidence, (3, 3))
    fine_fitness = fine_weights * compute_fitness(log_heights, 1)
    coarse_fitness = coarse_validity * compute_fitness(log_heights, ratio)
    blended = fine - coarse
    fine_confidence *= fine_fitness
    height_change = blended[HEIGHT] * fine_confidence / (fine_confidence + coarse_confidence * coarse_fitness + 1e-30)
    blended *= fine_fitness / (fine_fitness + coarse_fitness + 1e-12)
    blended[HEIGHT] = height_change
    blended += coarse
    return blended


def _detect_paragraphs(
    fine_confidence: np.ndarray, fine_heights: np.ndarray, coarse_heights: np.ndarray, config: BlendConfig
) -> np.ndarray:
    """Return 0 to 1: how surely the coarse pass took rows of much smaller text for one character."""
    window = (config.paragraph_size, config.paragraph_size)
    coverage = cv2.blur(fine_confidence, window) + 1e-9
    log_row_counts = coarse_heights - cv2.blur(fine_confidence * fine_heights, window) / coverage
    coverage_range = config.full_paragraph_coverage - config.min_paragraph_coverage
    is_covered = ((coverage - config.min_paragraph_coverage) / coverage_range).clip(0, 1)
    return is_covered * (2 * (log_row_counts - math.log(config.min_paragraph_rows)) + 0.5).clip(0, 1)


def compute_window_weights(window: list[int], columns: int, rows: int, config: BlendConfig) -> np.ndarray:
    """Return float32 weights for a window's cells, which fall to 0 at those of its edges that are not the grid's."""

    def compute_ramp(start: int, end: int, limit: int) -> np.ndarray:
        cells = np.arange(end - start, dtype=np.float32)
        border = config.border_cells
        distances = np.minimum(cells + border * (start == 0), cells[::-1] + border * (end == limit))
        return (distances / border).clip(0, 1) ** 2

    left, top, right, bottom = window
    return np.outer(compute_ramp(top, bottom, rows), compute_ramp(left, right, columns))
