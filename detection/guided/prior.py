"""Runs the text prior at the scales that an image needs."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detection.guided.blending import blend_maps, compute_window_weights, resize_maps
from detection.guided.config import PriorConfig
from detection.guided.detail import cover_with_boxes, locate_edges, locate_print, sample_patches
from detection.guided.maps import GRAY, HEIGHT, STRIDE, TEXT, UNIT_HEIGHT, build_network_input
from ocrbase.geometry import downsample_image, resize_image
from ocrbase.runtime import Network

_ALIGNMENT = 32  # the network's input sides are multiples of this
_LOG_HEIGHT_RANGE = (-1, 5)


class PriorMaps(NamedTuple):
    maps: np.ndarray  # float32 (CHANNELS, rows, columns): probabilities in place of logits, and log height in cells
    cell_size: np.ndarray  # (2,): width and height in the image's pixels

    def find_cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and column of the cell nearest to each of `points` (..., 2)."""
        columns = (points[..., 0] / self.cell_size[0]).clip(0, self.maps.shape[2] - 1)
        rows = (points[..., 1] / self.cell_size[1]).clip(0, self.maps.shape[1] - 1)
        return rows.astype(int), columns.astype(int)


class _PrintPass(NamedTuple):
    scale: float
    windows: np.ndarray  # (n, 4), as fractions of the image's width and height
    is_document: bool  # the windows hold everything that is not blank
    is_dense: bool


class TextPrior:
    def __init__(self, directory: Path, device: str = "cpu", threads: int = 1) -> None:
        self._network = Network(directory, device, threads)

    def predict_maps(self, rgb: np.ndarray, config: PriorConfig) -> PriorMaps:
        """Blend a base pass, a coarser one for large text, one at the scale of any print, and zooms on small text."""
        size = np.array(rgb.shape[1::-1])
        scale = min(math.sqrt(config.base_area / size.prod()), config.max_scale)
        scale = max(scale, min(config.min_short_side / size.min(), 1))
        reduced, _ = downsample_image(rgb, max(config.detail.min_short_side / size.min(), scale))
        print_pass = self._plan_print_pass(reduced, size, scale, config) if scale < config.max_probe_scale else None
        coarse_scale = scale / config.coarse_ratio
        if print_pass and print_pass.is_document and print_pass.is_dense:  # The others are only for large text.
            scale = min(scale, print_pass.scale / config.coarse_ratio)
        columns, rows = _compute_grid_size(size, scale)
        image = resize_image(reduced, columns * STRIDE, rows * STRIDE)
        maps = self._predict(image, config)
        coarse_columns, coarse_rows = _compute_grid_size(size, coarse_scale)
        if scale >= 2 * coarse_scale and min(coarse_columns, coarse_rows) >= config.coarse_ratio:
            coarse = self._predict(resize_image(image, coarse_columns * STRIDE, coarse_rows * STRIDE), config)
            maps = blend_maps(maps, resize_maps(coarse, columns, rows), scale / coarse_scale, config.blend)
        if print_pass:
            columns, rows = _compute_grid_size(size, print_pass.scale)
            windows = (print_pass.windows * (columns, rows, columns, rows)).round().astype(int)
            maps = resize_maps(maps, columns, rows)
            self._refine(
                [reduced, rgb], maps, windows, print_pass.scale / scale, config, fade_borders=not print_pass.is_document
            )
            scale = print_pass.scale
        small_height = config.small_print_height if print_pass and print_pass.is_dense else config.small_height
        for _ in range(config.max_zoom_count):
            can_zoom = scale < 1 and 4 * scale**2 * size.prod() <= config.max_area
            if not can_zoom or not len(windows := _find_small_text(maps, small_height, config)):
                break
            scale *= 2
            maps = resize_maps(maps, 2 * maps.shape[2], 2 * maps.shape[1])
            self._refine([reduced, rgb], maps, 2 * windows, 2, config, fade_borders=True)
        return PriorMaps(maps, size / maps.shape[:0:-1])

    def _plan_print_pass(
        self, reduced: np.ndarray, size: np.ndarray, base_scale: float, config: PriorConfig
    ) -> _PrintPass | None:
        """Measure the height of fine print on patches of `reduced`, a copy of the image where it is visible."""
        block_size = config.detail.block_size
        if min(reduced.shape[:2]) <= block_size:
            return None
        gray = cv2.cvtColor(reduced, cv2.COLOR_RGB2GRAY)
        detail = locate_print(gray, config.detail)
        if not detail.is_print.any():
            return None
        patches = sample_patches(reduced, detail.is_print, config.detail)
        probe = self._predict(patches, config)
        cells = patches[..., 1].reshape(-1, STRIDE, probe.shape[2], STRIDE)
        steps = np.minimum(np.ptp(cells, axis=1).max(axis=2), np.ptp(cells, axis=3).max(axis=1))
        has_edges = steps > config.detail.min_print_step  # in both directions, unlike a rule
        is_text = probe[TEXT] > 0.5
        text_fraction = (is_text & has_edges).sum() / max(has_edges.sum(), 1)
        if text_fraction <= config.min_probe_fraction:
            return None
        reduction = reduced.shape[1] / size[0]
        height = STRIDE * math.exp(np.quantile(probe[HEIGHT][is_text], config.probe_quantile)) / reduction
        scale = min(config.print_height / height, config.max_scale, math.sqrt(config.max_area / size.prod()))
        is_dense = bool(
            detail.is_print.sum() >= config.detail.min_dense_blocks and text_fraction > config.min_dense_fraction
        )
        if scale < base_scale * (config.min_document_zoom if detail.is_document and is_dense else config.min_zoom):
            return None
        scale = max(scale, base_scale)
        margin = math.ceil(config.print_margin * reduction / scale / block_size) * (
            1 if detail.is_document else config.faded_margin_ratio
        )
        blocks = (locate_edges(gray, config.detail) | detail.is_print) if detail.is_document else detail.is_print
        boxes = cover_with_boxes(cv2.dilate(blocks.view(np.uint8), None, iterations=margin))
        is_at_end = boxes == blocks.shape[::-1] * 2
        windows = np.where(is_at_end, 1, boxes * block_size / (reduced.shape[1::-1] * 2))
        return _PrintPass(scale, windows, detail.is_document, is_dense)

    def _refine(
        self,
        images: list[np.ndarray],
        maps: np.ndarray,
        windows: np.ndarray,
        ratio: float,
        config: PriorConfig,
        fade_borders: bool,
    ) -> None:
        """Blend into `maps` a pass at their own scale over `windows`, int (n, 4) in cells.

        `images` are copies of the image, the smallest first.
        """
        _, rows, columns = maps.shape
        rgb = next((image for image in images if image.shape[1] >= columns * STRIDE), images[-1])
        pixel_windows = (windows * np.tile(np.divide(rgb.shape[1::-1], (columns, rows)), 2)).round().astype(int)
        for window, (x0, y0, x1, y1) in zip(windows.tolist(), pixel_windows.tolist(), strict=True):
            left, top, right, bottom = window
            image = resize_image(rgb[y0:y1, x0:x1], (right - left) * STRIDE, (bottom - top) * STRIDE)
            weights = compute_window_weights(window, columns, rows, config.blend) if fade_borders else 1.0
            coarse = maps[:, top:bottom, left:right]
            coarse[:] = blend_maps(self._predict(image, config), coarse, ratio, config.blend, weights)

    def _predict(self, image: np.ndarray, config: PriorConfig) -> np.ndarray:
        rows, columns = (side // STRIDE for side in image.shape[:2])
        if rows * columns > config.tile_cells**2:
            axis = int(columns > rows)
            half = max(rows, columns) // 2
            context = config.context_cells
            first = np.split(image, [(half + context) * STRIDE], axis)[0]
            second = np.split(image, [(half - context) * STRIDE], axis)[1]
            first_maps = np.split(self._predict(first, config), [half], axis + 1)[0]
            second_maps = np.split(self._predict(second, config), [context], axis + 1)[1]
            return np.concatenate([first_maps, second_maps], axis + 1)
        bottom, right = (-side % _ALIGNMENT for side in image.shape[:2])
        padded = cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=(GRAY,) * 3)
        maps = np.ascontiguousarray(self._network(build_network_input(padded[None]))[0, :, :rows, :columns])
        maps[:HEIGHT] = 0.5 + 0.5 * np.tanh(maps[:HEIGHT] / 2)
        maps[HEIGHT] = (maps[HEIGHT] + math.log(UNIT_HEIGHT / STRIDE)).clip(*_LOG_HEIGHT_RANGE)
        return maps


def _compute_grid_size(size: np.ndarray, scale: float) -> list[int]:
    return np.maximum(np.round(size * scale / STRIDE), 1).astype(int).tolist()


def _find_small_text(maps: np.ndarray, small_height: float, config: PriorConfig) -> np.ndarray:
    """Return int (n, 4): windows of cells to zoom into, the best within a budget and all that are full of text."""
    is_small = (maps[TEXT] > config.min_zoom_probability) & (maps[HEIGHT] < math.log(small_height / STRIDE))
    kernels = [np.ones(shape, np.uint8) for shape in ((1, 2), (2, 1))]
    small = cv2.max(*(cv2.morphologyEx(is_small.view(np.uint8), cv2.MORPH_OPEN, kernel) for kernel in kernels))
    with_context = cv2.dilate(small, np.ones((config.context_cells + 1,) * 2, np.uint8))
    rectangles = cv2.connectedComponentsWithStats(with_context)[2][1:, :4].tolist()
    scores = small * np.square(maps[TEXT])
    densities = [scores[y : y + height, x : x + width].mean() for x, y, width, height in rectangles]
    windows = []
    total_area = 0
    for density, (x, y, width, height) in sorted(zip(densities, rectangles, strict=True), reverse=True):
        area = (2 * STRIDE) ** 2 * width * height
        is_affordable = total_area + area <= config.zoom_budget or density > config.dense_window_score
        if density * width * height > config.min_window_score and is_affordable:
            total_area += area
            # The network's input is padded anyway, so the window may as well show more of the image.
            extra_width, extra_height = (-side % (_ALIGNMENT // STRIDE // 2) for side in (width, height))
            left = max(x - extra_width // 2, 0)
            top = max(y - extra_height // 2, 0)
            right = min(left + width + extra_width, maps.shape[2])
            windows.append((left, top, right, min(top + height + extra_height, maps.shape[1])))
    return np.array(windows, int).reshape(-1, 4)
