"""Labelled images for the detector: loaded within a memory budget, with their words linked into lines."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from tqdm import tqdm

from evaluation.datasets import Item, Sample, read_mask
from ocrbase.geometry import find_long_axis, fit_rectangle, measure_polygon, resize_image
from pipeline.input.header import ImageError, open_image
from pipeline.training.datasets import SkippedSamples

_MAX_PIXELS = 1_200_000  # of one image in memory
_MAX_PHRASE_FRACTION = 0.25  # An image with more labels that contain spaces is labelled by lines.
_READ_AHEAD = 32  # images
_COVERAGE_RESOLUTION = 32


@dataclass(frozen=True)
class LinkConfig:
    """When one word follows another in a line. Distances are in heights of the taller word."""

    min_gap: float = -0.5
    max_gap: float = 1.4
    max_offset: float = 0.35  # across the line
    max_angle: float = 0.6  # radians
    max_height_ratio: float = 1.9


_SIGN_LINKS = LinkConfig()
_DOCUMENT_LINKS = LinkConfig(max_gap=0.9)  # In a document, a wider gap separates table cells or columns.
_MIN_DOCUMENT_WORDS = 60


@dataclass(frozen=True)
class Scene:
    image: np.ndarray  # uint8 (height, width, 3)
    polygons: list[np.ndarray]  # float (2n, 2): n points along the top of a word, then n back along its bottom
    ignore_polygons: list[np.ndarray]
    links: list[tuple[int, int]]  # the indices of a word and of the next word in its line
    has_word_labels: bool = True  # False if the polygons are whole lines
    foreground: np.ndarray | None = None  # uint8 (height, width): 255 on the letters' pixels, if they are known

    def transform_labels(self, image: np.ndarray, matrix: np.ndarray) -> "Scene":
        """Return the scene for `image`, which was made from this one by the affine `matrix`, float (2, 3)."""
        polygons, ignore_polygons = (
            [polygon @ matrix[:, :2].T + matrix[:, 2] for polygon in group]
            for group in (self.polygons, self.ignore_polygons)
        )
        return replace(self, image=image, polygons=polygons, ignore_polygons=ignore_polygons, foreground=None)


def compute_pixel_limit(samples: Sequence[Sample], pixel_budget: float) -> float:
    """Return the pixel count to shrink the larger images to, so that all of them fit in `pixel_budget`."""
    pixel_counts = []
    for sample in samples:
        if sample.image:
            with suppress(ImageError), open_image(sample.image) as image:  # `read_scenes` reports the error.
                pixel_counts.append(image.width * image.height)
    ordered = np.sort(pixel_counts)
    limits = (pixel_budget - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)
    return min([_MAX_PIXELS, *limits[limits < ordered][:1]])


def read_scenes(
    samples: Sequence[Sample],
    skipped: SkippedSamples,
    description: str,
    max_pixels: float = _MAX_PIXELS,
    with_foreground: bool = False,
) -> Iterator[Scene]:
    """Yield the readable samples in order. `description` names the progress bar."""
    read_scene = partial(_read_scene, skipped=skipped, max_pixels=max_pixels, with_foreground=with_foreground)
    with ThreadPoolExecutor() as pool, tqdm(None, description, len(samples), disable=None, leave=False) as progress:
        for start in range(0, len(samples), _READ_AHEAD):
            chunk = samples[start : start + _READ_AHEAD]
            yield from filter(None, pool.map(read_scene, chunk))
            progress.update(len(chunk))


def _read_scene(sample: Sample, skipped: SkippedSamples, max_pixels: float, with_foreground: bool) -> Scene | None:
    if sample.text is not None:
        raise ValueError("the detector trains on whole images with boxes, not on cropped words")
    if (pixels := skipped.load_pixels(sample)) is None:
        return None
    items = [item for item in sample.items if not item.ignore]
    is_phrase = [" " in item.text for item in items if item.text]
    has_word_labels = not items or sum(is_phrase) < _MAX_PHRASE_FRACTION * len(is_phrase)
    polygons = [_orient_polygon(item) for item in items]
    ignore_polygons = [item.polygon for item in sample.items if item.ignore]
    config = _DOCUMENT_LINKS if len(polygons) >= _MIN_DOCUMENT_WORDS else _SIGN_LINKS
    links = link_words(polygons, config) if has_word_labels else []
    scene = Scene(pixels, polygons, ignore_polygons, links, has_word_labels)
    scale = min(1, math.sqrt(max_pixels * 3 / pixels.size))
    size = max(round(pixels.shape[1] * scale), 1), max(round(len(pixels) * scale), 1)
    scene = scene.transform_labels(resize_image(pixels, *size), np.eye(2, 3) * scale)
    if with_foreground and sample.mask:
        return replace(scene, foreground=resize_image(np.logical_or(*read_mask(sample)).astype(np.uint8) * 255, *size))
    return scene


def measure_coverage(scene: Scene, polygon: np.ndarray) -> tuple[float, float]:
    """Return the fractions of `polygon`, float (n, 2), that lie on text and on ignored areas."""
    origin = polygon.min(axis=0)
    scale = (_COVERAGE_RESOLUTION - 1) / (np.ptp(polygon, axis=0) + 1e-6)

    def rasterize(shapes: list[np.ndarray]) -> np.ndarray:
        mask = np.zeros((_COVERAGE_RESOLUTION,) * 2, np.uint8)
        for shape in shapes:
            cv2.fillPoly(mask, [((shape - origin) * scale).round().clip(-30000, 30000).astype(np.int32)], 1)
        return mask

    area = rasterize([polygon])
    return cv2.mean(rasterize(scene.polygons), area)[0], cv2.mean(rasterize(scene.ignore_polygons), area)[0]


def _orient_polygon(item: Item) -> np.ndarray:
    """Return the item's polygon with its first half running along the text."""
    polygon = item.polygon
    if len(polygon) % 2 or len(polygon) < 4:
        return fit_rectangle(polygon, find_long_axis(polygon))
    length, height = measure_polygon(polygon)
    if length < 0.7 * height and (item.text is None or len(item.text) > 2 and length < 0.5 * height):
        return np.roll(polygon, -1, axis=0) if len(polygon) == 4 else fit_rectangle(polygon, find_long_axis(polygon))
    return polygon


def link_words(polygons: Sequence[np.ndarray], config: LinkConfig = _SIGN_LINKS) -> list[tuple[int, int]]:
    """Return the index pairs of words that follow each other in a line."""
    if len(polygons) < 2:
        return []
    centerlines = [(polygon[: len(polygon) // 2] + polygon[len(polygon) // 2 :][::-1]) / 2 for polygon in polygons]
    points = np.array([centerline[[0, 1, -2, -1]] @ [1, 1j] for centerline in centerlines])
    start_directions, end_directions = (np.exp(1j * np.angle(points[:, i + 1] - points[:, i])) for i in (0, 2))
    heights = np.array([max(measure_polygon(polygon)[1], 1) for polygon in polygons])
    max_heights = np.maximum.outer(heights, heights)
    directions = np.exp(1j * np.angle(end_directions[:, None] + start_directions))
    gaps = (points[None, :, 0] - points[:, None, 3]) / directions / max_heights
    is_candidate = (gaps.real > config.min_gap) & (gaps.real < config.max_gap) & (abs(gaps.imag) < config.max_offset)
    is_candidate &= abs(np.angle(start_directions / end_directions[:, None])) < config.max_angle
    is_candidate &= max_heights < config.max_height_ratio * np.minimum.outer(heights, heights)
    np.fill_diagonal(is_candidate, False)
    nearest = np.where(is_candidate, gaps.real, np.inf).argmin(axis=1).tolist()
    return [(index, successor) for index, successor in enumerate(nearest) if is_candidate[index, successor]]
