"""Augmentation of labelled images: crops at other scales and angles, colors and lighting."""

import math
import random
from dataclasses import replace

import cv2
import numpy as np

from detection.guided.maps import GRAY
from ocrbase.geometry import downsample_image, measure_polygon
from pipeline.training.detector.scenes import Scene

CROP_SIZE = 256  # pixels per side
_MEDIAN_TEXT_HEIGHTS = {20: 0.77, 60: 0.23}  # in a crop's pixels, with their probabilities
_IMAGE_SIZES = [240, 500, 640, 640, 800, 1100, 1400]  # the longer side of the image that a random crop is taken from
_MAX_SCALE = 2.6
_LABEL_MARGIN = 20  # pixels around a crop within which labels are kept


def sample_crop(scene: Scene, rng: random.Random, on_text: bool) -> Scene:
    """Return a square crop at a random scale and angle: near a word if `on_text`, or else anywhere."""
    height, width = scene.image.shape[:2]
    if on_text and scene.polygons:
        polygon = rng.choice(scene.polygons)
        [median_height] = rng.choices(list(_MEDIAN_TEXT_HEIGHTS), list(_MEDIAN_TEXT_HEIGHTS.values()))
        scale = rng.lognormvariate(math.log(median_height), 0.55) / max(measure_polygon(polygon)[1], 1)
        scale = min(max(scale, 0.8 * CROP_SIZE / max(width, height)), _MAX_SCALE)
        center = (polygon.mean(axis=0) + rng.choice(polygon)) / 2
        center += [rng.uniform(-0.35, 0.35) * CROP_SIZE / scale for _ in "xy"]
    else:
        scale = rng.choice(_IMAGE_SIZES) * rng.uniform(0.85, 1.15) / max(width, height)
        center = np.array([rng.random() * width, rng.random() * height])
    margin = np.minimum(0.45 * CROP_SIZE / scale, [width / 2, height / 2])
    center = np.clip(center, margin, [width, height] - margin)
    [degrees] = rng.choices(
        [rng.gauss(0, 3), rng.gauss(0, 22), rng.uniform(0, 360), 90 * rng.randint(1, 3)], [68, 20, 8, 4]
    )
    stretch = rng.lognormvariate(0, 0.12)
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, scale)
    matrix[:, :2] = matrix[:, :2] @ [[stretch, rng.gauss(0, 0.05)], [0, 1 / stretch]]
    matrix[:, 2] = CROP_SIZE / 2 - matrix[:, :2] @ center
    source, source_scale = downsample_image(scene.image, scale)
    sampling = matrix / [*source_scale, 1]
    sampling[:, 2] += sampling[:, :2].sum(axis=1) / 2 - 0.5
    image = cv2.warpAffine(source, sampling, (CROP_SIZE, CROP_SIZE), borderValue=(GRAY,) * 3)
    return _drop_invisible_labels(scene.transform_labels(image, matrix))


def _find_visible(polygons: list[np.ndarray]) -> list[int]:
    if not polygons:
        return []
    points = np.concatenate(polygons)
    starts = np.cumsum([0, *map(len, polygons[:-1])])
    is_visible = np.maximum.reduceat(points, starts) > -_LABEL_MARGIN
    is_visible &= np.minimum.reduceat(points, starts) < CROP_SIZE + _LABEL_MARGIN
    return np.flatnonzero(is_visible.all(axis=1)).tolist()


def _drop_invisible_labels(crop: Scene) -> Scene:
    new_indices = {old: new for new, old in enumerate(_find_visible(crop.polygons))}
    return replace(
        crop,
        polygons=[crop.polygons[index] for index in new_indices],
        ignore_polygons=[crop.ignore_polygons[index] for index in _find_visible(crop.ignore_polygons)],
        links=[(new_indices[a], new_indices[b]) for a, b in crop.links if a in new_indices and b in new_indices],
    )


def augment_colors(image: np.ndarray, rng: random.Random) -> np.ndarray:
    """Vary the hue, saturation, contrast and brightness of uint8 (height, width, 3).

    Sometimes also invert it, light it unevenly or add glare.
    """
    matrix = np.eye(3)[rng.sample(range(3), 3)] if rng.random() < 0.3 else np.eye(3)
    saturation = 0 if rng.random() < 0.07 else rng.uniform(0.5, 1.4)
    gain = rng.uniform(0.25 if rng.random() < 0.3 else 0.55, 1.3) * (-1 if rng.random() < 0.08 else 1)
    matrix = gain * (saturation * matrix + (1 - saturation) / 3)
    level = rng.gauss(120, 22 + 40 * max(0.8 - abs(gain), 0))
    image = cv2.transform(image, np.column_stack([matrix, [level - 120 * gain + rng.gauss(0, 6) for _ in "rgb"]]))
    if rng.random() < 0.2:
        lighting = np.array([rng.uniform(0.35, 1.6) for _ in range(16)], np.float32).reshape(4, 4)
        image = cv2.multiply(image, cv2.merge([cv2.resize(lighting, image.shape[1::-1])] * 3), dtype=cv2.CV_8U)
    return _add_glare(image, rng) if rng.random() < 0.12 else image


def _add_glare(image: np.ndarray, rng: random.Random) -> np.ndarray:
    """Add a Gaussian highlight, which leaves some contrast even at its center."""
    profile_x, profile_y = (
        np.exp(-np.square((np.linspace(0, 1, side) - rng.uniform(0.2, 0.8)) / rng.uniform(0.06, 0.4)))
        for side in image.shape[1::-1]
    )
    alpha = np.outer(profile_y * rng.uniform(0.55, 0.92), profile_x).astype(np.float32)
    return cv2.blendLinear(np.full_like(image, 255), image, alpha, 1 - alpha)


def augment_scene(scene: Scene, rng: random.Random) -> Scene:
    """Zoom, rotate, and sometimes recolor or mirror a training image, so that a prior errs on it as on a new one."""
    height, width = scene.image.shape[:2]
    center = width * rng.uniform(0.2, 0.8), height * rng.uniform(0.2, 0.8)
    matrix = cv2.getRotationMatrix2D(center, rng.gauss(0, 4), rng.uniform(0.85, 1.5))
    if rng.random() < 0.25:  # Mirrored text also represents the scripts that no data set has.
        matrix[0] = (0, 0, width) - matrix[0]
    image = cv2.warpAffine(scene.image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return scene.transform_labels(augment_colors(image, rng) if rng.random() < 0.6 else image, matrix)
