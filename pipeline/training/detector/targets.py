"""The maps that the prior should predict for a labelled crop, and its loss against them."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.nn import functional

from detection.guided.maps import (
    CHANNELS,
    COS,
    HEIGHT,
    KERNEL_HEIGHT,
    KERNEL_INSET,
    LINE,
    SIN,
    STRIDE,
    TEXT,
    UNIT_HEIGHT,
    WORD,
)
from ocrbase.geometry import interpolate_edges, measure_polygon
from pipeline.training.detector.scenes import Scene


@dataclass(frozen=True)
class TargetConfig:
    # Kernels are trained for these text heights, in pixels. Other text still gets its mask, height and direction.
    min_kernel_height: float = 6
    max_kernel_height: float = 170
    max_inset_fraction: float = 0.3  # of a word's length, at each end
    min_kernel_length: float = 0.33  # in text heights, so that a narrow character keeps a kernel
    # A word's weight is unit_weight_height / height within these limits, so that each word counts about equally.
    unit_weight_height: float = 30
    min_word_weight: float = 0.5
    max_word_weight: float = 2.2
    short_word_length: float = 1.3  # in text heights
    short_word_weight: float = 1.5
    gap_weight: float = 4  # between consecutive words, where the word kernels must separate
    ignored_text_level: int = 200
    ignored_text_weight: float = 0.3
    # A crop with more words has its weights reduced by this power of the excess, so that pages do not dominate.
    dense_word_count: int = 25
    dense_weight_exponent: float = 0.4


_CONFIG = TargetConfig()
_SUPERSAMPLING = 2  # OpenCV fills the pixels on a polygon's edge, which would thicken the kernels of small text.
_SUBPIXEL_BITS = 4
_CURVE_SEGMENTS = 7


def _fill_quads(canvas: np.ndarray, quads: np.ndarray, scale: float, values: list[int]) -> np.ndarray:
    points = ((quads * scale - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32, order="C")
    for quad, value in zip(points, values, strict=True):
        cv2.fillConvexPoly(canvas, quad, value, cv2.LINE_8, _SUBPIXEL_BITS)
    return canvas


def _shrink_edges(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Return the kernel quads, float (n, 4, 2), between the edges `top` and `bottom`, float (n, 2, 2)."""
    middle = (top + bottom) / 2
    half = (bottom - top) * KERNEL_HEIGHT / 2
    return np.concatenate([middle - half, (middle + half)[:, ::-1]], axis=1)


def _split_into_quads(polygons: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return quads and their kernels, float (n, 4, 2), their word indices (n), and each word's length and height."""
    is_quad = np.array([len(polygon) == 4 for polygon in polygons], bool)
    quads = np.array([polygon for polygon in polygons if len(polygon) == 4], float).reshape(-1, 4, 2)
    points = quads @ [1, 1j]
    sizes = np.empty((len(polygons), 2))
    sizes[is_quad, 0] = abs(points @ [-0.5, 0.5, 0.5, -0.5])
    sizes[is_quad, 1] = abs(points[:, :2] - points[:, :1:-1]).mean(axis=1)
    for index in np.flatnonzero(~is_quad):
        sizes[index] = measure_polygon(polygons[index])
    sizes = np.maximum(sizes, 1)
    aspects = sizes[:, 1] / sizes[:, 0]
    insets = np.minimum(KERNEL_INSET * aspects, _CONFIG.max_inset_fraction)
    insets = np.minimum(insets, (1 - _CONFIG.min_kernel_length * aspects) / 2)
    fractions = np.stack([insets, 1 - insets], axis=1)[is_quad, :, None]
    top, bottom = (edge[:, :1] + fractions * np.diff(edge, axis=1) for edge in (quads[:, :2], quads[:, :1:-1]))
    parts = [(quads, _shrink_edges(top, bottom), np.flatnonzero(is_quad))]
    segments: np.ndarray = np.arange(_CURVE_SEGMENTS)[:, None] + np.arange(2, dtype=int)
    for index in np.flatnonzero(~is_quad):
        outer, inner = (
            interpolate_edges(polygons[index], np.linspace(inset, 1 - inset, _CURVE_SEGMENTS + 1))
            for inset in (0, insets[index])
        )
        outline = np.concatenate([outer[0][segments], outer[1][segments[:, ::-1]]], axis=1)
        parts.append((outline, _shrink_edges(inner[0][segments], inner[1][segments]), np.full(_CURVE_SEGMENTS, index)))
    quads, kernels, word_indices = map(np.concatenate, zip(*parts, strict=True))
    return quads, kernels, word_indices, sizes


def compute_targets(scene: Scene) -> np.ndarray:
    """Return float32 (2, CHANNELS, size / STRIDE, size / STRIDE): the target maps, and each cell's loss weight."""
    size = len(scene.image)
    shape = size // STRIDE, size // STRIDE
    maps = np.zeros((2, CHANNELS, *shape), np.float32)
    target, weight = maps
    masks = np.zeros((3, size * _SUPERSAMPLING, size * _SUPERSAMPLING), np.uint8)
    weight[:HEIGHT] = 1
    for polygon in scene.ignore_polygons:
        cv2.fillPoly(masks[TEXT], [(polygon * _SUPERSAMPLING).astype(np.int32)], _CONFIG.ignored_text_level)
        cells = cv2.fillPoly(np.zeros(shape, np.uint8), [(polygon / STRIDE - 0.5).round().astype(np.int32)], 1)
        weight[:HEIGHT, cells > 0] = np.array([[_CONFIG.ignored_text_weight], [0], [0]])

    quads, kernels, word_indices, sizes = _split_into_quads(scene.polygons)
    lengths, heights = sizes.T
    has_kernel = (heights >= _CONFIG.min_kernel_height) & (heights <= _CONFIG.max_kernel_height)
    geometry_weights = np.clip(_CONFIG.unit_weight_height / heights, _CONFIG.min_word_weight, _CONFIG.max_word_weight)
    kernel_weights = np.where(lengths < _CONFIG.short_word_length * heights, _CONFIG.short_word_weight, 1) * has_kernel
    kernel_weights *= geometry_weights

    first_quads = np.unique(word_indices, return_index=True)[1]
    last_quads = first_quads + np.bincount(word_indices) - 1
    left_words, right_words = np.array(scene.links, int).reshape(-1, 2).T
    bridges = kernels[last_quads[left_words]][:, [1, 1, 2, 2]]
    bridges[:, 1:3] = kernels[first_quads[right_words]][:, [0, 3]]
    _fill_quads(masks[TEXT], quads, _SUPERSAMPLING, [255] * len(quads))
    masks[LINE] = _fill_quads(masks[WORD], kernels, _SUPERSAMPLING, [255] * len(quads))
    _fill_quads(masks[LINE], bridges, _SUPERSAMPLING, [255] * len(bridges))
    for channel in TEXT, WORD, LINE:
        mask = masks[channel]
        while len(mask) > shape[0]:  # Halving is several times faster than one area resampling.
            mask = cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        target[channel] = mask / np.float32(255)

    # Each cell belongs to the quad whose kernel covers it, or else to the quad that does.
    indices = list(range(len(quads)))
    kernel_map = _fill_quads(np.full(shape, -1, np.int32), kernels, 1 / STRIDE, indices)
    quad_map = _fill_quads(np.full(shape, -1, np.int32), quads, 1 / STRIDE, indices)
    is_kernel = kernel_map >= 0
    is_text = is_kernel | (quad_map >= 0)
    cell_quads = np.where(is_kernel, kernel_map, quad_map)[is_text]
    cell_words = word_indices[cell_quads]
    doubled_angles = 2 * np.angle(quads @ [1, 1j] @ [-1, 1, 1, -1])
    target[HEIGHT, is_text] = np.log(heights / UNIT_HEIGHT)[cell_words]
    target[COS, is_text] = np.cos(doubled_angles)[cell_quads]
    target[SIN, is_text] = np.sin(doubled_angles)[cell_quads]
    weight[HEIGHT:, is_text] = geometry_weights[cell_words] * is_kernel[is_text]
    weight[LINE, is_text] = kernel_weights[cell_words]
    weight[WORD, is_text] = kernel_weights[cell_words] * scene.has_word_labels
    gaps = bridges[has_kernel[left_words] & has_kernel[right_words]]
    weight[WORD, _fill_quads(np.zeros(shape, np.uint8), gaps, 1 / STRIDE, [1] * len(gaps)) > 0] = _CONFIG.gap_weight
    weight *= max(len(heights) / _CONFIG.dense_word_count, 1) ** -_CONFIG.dense_weight_exponent
    return maps


def compute_loss(outputs: torch.Tensor, maps: torch.Tensor) -> torch.Tensor:
    """Return cross-entropy and Dice loss on the three masks, plus smooth L1 loss on the geometry inside the kernels.

    `outputs` is float32 (n, CHANNELS, rows, columns), and `maps` is a stack of `compute_targets` results.
    """
    target, weight = maps.unbind(1)
    logits, masks, mask_weight = (planes[:, :HEIGHT] for planes in (outputs, target, weight))
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, masks, mask_weight)
    probabilities = logits.sigmoid()
    overlap = (probabilities * masks * mask_weight).sum((0, 2, 3))
    dice = 1 - 2 * overlap / (((probabilities**2 + masks**2) * mask_weight).sum((0, 2, 3)) + 1)
    errors = functional.smooth_l1_loss(outputs[:, HEIGHT:], target[:, HEIGHT:], reduction="none", beta=0.1)
    geometry = (errors * weight[:, HEIGHT:]).sum((0, 2, 3)) / (weight[:, HEIGHT].sum() + 1)
    return 4 * cross_entropy + dice.mean() + 0.7 * geometry[0] + 0.25 * geometry[1:].sum()
