"""Training crops of rendered pages, screens, displays and tags, with text from 3 pixels high."""

import math
import random
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from detection.guided.maps import GRAY
from ocrbase.geometry import resize_image
from pipeline.training.detector.scenes import Scene
from pipeline.training.synthesis import documents, panels
from pipeline.training.synthesis.augment import convert_boxes_to_corners, degrade_image
from pipeline.training.synthesis.canvas import Page
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.texts import TextSampler
from pipeline.training.synthesis.theme import Theme, sample_theme


class Layout(NamedTuple):
    render: Callable[[Theme], Page]
    weight: float
    text_heights: dict[tuple[float, float], float]  # the weight of each range of heights in a crop, in pixels
    monospaced_probability: float = 0.06
    photographed_probability: float = 0.2  # of perspective, blur and noise, and a photograph around the page


_DOCUMENT_HEIGHTS = {(3.0, 7.0): 18.0, (7.0, 10.0): 22.0, (10.0, 18.0): 45.0, (18.0, 45.0): 15.0}
_PANEL_HEIGHTS = {(8.0, 18.0): 35.0, (18.0, 50.0): 48.0, (50.0, 130.0): 17.0}
LAYOUTS = [
    Layout(documents.render_article, 17, _DOCUMENT_HEIGHTS),
    Layout(documents.render_table, 15, _DOCUMENT_HEIGHTS),
    Layout(documents.render_price_list, 11, _DOCUMENT_HEIGHTS, monospaced_probability=0.45),
    Layout(documents.render_screen, 8, _DOCUMENT_HEIGHTS, photographed_probability=0.05),
    Layout(documents.render_form, 4, _DOCUMENT_HEIGHTS),
    Layout(documents.render_source_code, 6, _DOCUMENT_HEIGHTS, monospaced_probability=1, photographed_probability=0.05),
    Layout(documents.render_grid, 6, _PANEL_HEIGHTS),
    Layout(panels.render_headline, 13, _PANEL_HEIGHTS, photographed_probability=0.4),
    Layout(panels.render_segment_display, 4, _PANEL_HEIGHTS, photographed_probability=0.6),
    Layout(panels.render_dot_matrix, 4, _PANEL_HEIGHTS, monospaced_probability=0.5, photographed_probability=0.5),
    Layout(panels.render_price_tag, 3, _PANEL_HEIGHTS, photographed_probability=0.5),
    Layout(panels.render_number_plate, 9, _PANEL_HEIGHTS, monospaced_probability=0.2, photographed_probability=0.95),
]
_POOL_SIZE = 64
_RENDER_PROBABILITY = 0.15  # Rendering a page costs as much as many crops of it.
_FILL_PROBABILITY = 0.7  # of moving a crop so that it shows as much of the page as it can
_MIN_DEGRADED_HEIGHT = 9  # pixels


class PageSynthesizer:
    def __init__(self, fonts: FontCollection, texts: TextSampler) -> None:
        self._fonts = fonts
        self._texts = texts
        self._pool: deque[tuple[Layout, Page]] = deque(maxlen=_POOL_SIZE)

    def __call__(self, background: Scene, rng: random.Random) -> Scene:
        """Return a crop of a recently rendered page. `background` sets its size, and shows only if it has no text."""
        has_text = background.polygons or background.ignore_polygons
        backdrop = np.full_like(background.image, GRAY) if has_text else background.image
        while not self._pool or rng.random() < _RENDER_PROBABILITY:
            [layout] = rng.choices(LAYOUTS, [layout.weight for layout in LAYOUTS])
            is_monospaced = rng.random() < layout.monospaced_probability
            page = layout.render(sample_theme(self._fonts, self._texts, backdrop, is_monospaced, rng))
            if len(page.boxes):
                self._pool.append((layout, page))
        layout, page = rng.choice(self._pool)
        [(min_height, max_height)] = rng.choices(list(layout.text_heights), list(layout.text_heights.values()))
        text_height = min_height * (max_height / min_height) ** rng.random()
        return crop_page(page, text_height, backdrop, rng.random() < layout.photographed_probability, rng)


def crop_page(page: Page, text_height: float, backdrop: np.ndarray, is_photographed: bool, rng: random.Random) -> Scene:
    """Show part of `page` at about `text_height` pixels, over `backdrop`, uint8 (size, size, 3), or a flat color."""
    size = len(backdrop)
    heights = page.boxes[:, 3] - page.boxes[:, 1]
    scale = text_height / np.percentile(heights, 75, method="higher")
    center = rng.choice(page.boxes).reshape(2, 2).mean(axis=0) + [rng.uniform(-0.3, 0.3) * size / scale for _ in "xy"]
    if rng.random() < _FILL_PROBABILITY:
        page_size = np.array(page.image.shape[1::-1])
        margin = np.minimum(0.45 * size / scale, page_size / 2)
        center = np.clip(center, margin, page_size - margin)
    # Only the part of the page that a rotated crop can cover is resized.
    start = np.maximum(center - 0.8 * size / scale, 0).astype(int)
    end = (center + 0.8 * size / scale).astype(int)
    window = page.image[start[1] : end[1], start[0] : end[0]]
    if not window.size:  # The word overflows the page.
        return Scene(backdrop, [], [], [])
    window_size = np.array(window.shape[1::-1])
    if scale < 1:
        width, height = np.maximum(window_size * scale, 1).round().astype(int).tolist()
        is_area = rng.random() < 0.3
        window = (
            cv2.resize(window, (width, height), interpolation=cv2.INTER_AREA)
            if is_area
            else resize_image(window, width, height)
        )
    window_scale = window.shape[1::-1] / window_size
    matrix = _sample_homography((center - start) * window_scale, max(scale, 1), size, is_photographed, rng)
    if not is_photographed or rng.random() < 0.15:
        color = rng.choice([(GRAY,) * 3, page.image[0, -1].tolist(), page.image[-1, -1].tolist()])
        backdrop = cv2.rectangle(np.empty_like(backdrop), (0, 0), (size, size), color, cv2.FILLED)
    # OpenCV puts pixel centers at integers; polygons put pixel corners there.
    sampling = _get_translation(-0.5, -0.5) @ matrix @ _get_translation(0.5, 0.5)
    image = cv2.warpPerspective(window, sampling, (size, size), backdrop.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    if is_photographed and text_height > _MIN_DEGRADED_HEIGHT:
        image = degrade_image(image, rng, min(text_height / 40, 0.9))

    boxes = np.clip(page.boxes, 0, np.tile(page.image.shape[1::-1], 2)) - np.tile(start, 2)
    is_inside = (np.minimum(boxes[:, 2:], window_size) - np.maximum(boxes[:, :2], 0) > 1).all(axis=1)
    polygons = cv2.perspectiveTransform((convert_boxes_to_corners(boxes) * window_scale)[None], matrix).reshape(
        -1, 4, 2
    )
    is_inside &= (polygons.max(axis=1) > -text_height).all(axis=1)
    indices = np.flatnonzero(is_inside & (polygons.min(axis=1) < size + text_height).all(axis=1))
    predecessors = np.flatnonzero(page.continues_line[indices[1:]] & (np.diff(indices) == 1)).tolist()
    return Scene(image, list(polygons[indices]), [], [(index, index + 1) for index in predecessors])


def _get_translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _sample_homography(
    center: np.ndarray, scale: float, size: int, is_photographed: bool, rng: random.Random
) -> np.ndarray:
    """Return float (3, 3), which maps `center` to the middle of the crop. An upright page is moved by whole pixels."""
    [degrees] = rng.choices(
        [0, rng.gauss(0, 2), rng.gauss(0, 12), rng.uniform(0, 360), 90 * rng.randint(1, 3)],
        [0, 55, 35, 7, 3] if is_photographed else [86, 8, 2, 1, 3],
    )
    cos = scale * math.cos(math.radians(degrees))
    sin = scale * math.sin(math.radians(degrees))
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    if is_photographed:
        matrix[2, :2] = [rng.uniform(-0.25, 0.25) * scale / size for _ in "xy"]
        matrix = matrix @ [[rng.uniform(0.75, 1.05), rng.gauss(0, 0.05), 0], [rng.gauss(0, 0.07), 1, 0], [0, 0, 1]]
    return _get_translation(size // 2, size // 2) @ matrix @ _get_translation(*-center.round())
