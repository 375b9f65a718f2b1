"""Computes which pixels to cover."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import cv2
import numpy as np
import shapely
from PIL import Image, ImageChops

from pipeline.redaction.config import RedactionConfig
from pipeline.redaction.matching import Pattern, is_uncertain, select_matches
from pipeline.result import Quad, Result, Word


class TextReader(Protocol):
    """The part of `Reader` that redaction uses."""

    def run(self, source: np.ndarray, *, min_confidence: float | None = None) -> Result: ...

    def detect(self, source: np.ndarray, *, sensitive: bool = False) -> Result: ...


def compute_mask(
    reader: TextReader, views: Sequence[np.ndarray], pattern: Pattern | None, config: RedactionConfig
) -> np.ndarray:
    """Return uint8 (height, width), 255 where to cover. `views` are uint8 (height, width, 3) renderings of one image.

    Without `pattern` nothing is read, so text in any script or state is covered.
    """
    mask = np.zeros(views[0].shape[:2], np.uint8)
    lines = [line for pixels in views for line in reader.detect(pixels, sensitive=True).lines]
    if pattern is None:
        # The sensitive pass has another scale, so it may miss a line that the default pass finds.
        lines += reader.detect(views[0]).lines
        quads = [line.quad for line in lines] + [word.quad for line in lines for word in line.words]
        _fill_quads(mask, quads, config.margin, config.margin_pixels)
        return mask

    detected = [word for line in lines for word in line.words]
    results = [reader.run(pixels, min_confidence=0) for pixels in views]
    rows = [row for result in results for block in result.blocks for row in block.rows]
    matched = [word for row in rows for word in select_matches(row, pattern, config)]
    confident = [word for result in results for word in result.words if not is_uncertain(word, config)]
    uncertain = [word for result in results for word in result.words if is_uncertain(word, config)]
    unread = _select_unread([*detected, *uncertain], confident, config)
    _fill_quads(mask, [word.quad for word in unread], config.match_margin, config.margin_pixels)
    _fill_quads(mask, [word.quad for word in confident], 0, 0, level=0)
    certainly_covered = [*matched, *(word for word in results[0].words if is_uncertain(word, config))]
    _fill_quads(mask, [word.quad for word in certainly_covered], config.match_margin, config.margin_pixels)
    return mask


def propagate_masks(masks: Sequence[np.ndarray], frames: Sequence[Image.Image], config: RedactionConfig) -> None:
    """Extend each covered area, in place, through the adjacent animation frames that show the same content there.

    Text that the detector misses in one frame would otherwise undo the redaction of all the others.
    `masks` are uint8 (height, width), one for each of `frames`.
    """
    forward = [(index, index + 1) for index in range(len(masks) - 1)]
    for source, target in forward + [pair[::-1] for pair in reversed(forward)]:
        if not (masks[source] > masks[target]).any():
            continue
        _, labels = cv2.connectedComponents(masks[source])
        difference = ImageChops.difference(frames[source].convert("RGBA"), frames[target].convert("RGBA"))
        differences = np.maximum.reduce([np.asarray(band) for band in difference.split()])
        is_unchanged = np.bincount(labels.ravel(), differences.ravel() - config.max_frame_difference) < 0
        is_unchanged[0] = False
        masks[target][is_unchanged[labels]] = 255


def _select_unread(candidates: Sequence[Word], confident: Sequence[Word], config: RedactionConfig) -> list[Word]:
    """Return the `candidates` with room for a character outside the `confident` words."""
    read_areas = [shapely.Polygon(_expand_quad(word.quad, config.match_margin, 0)) for word in confident]
    tree = shapely.STRtree(read_areas)
    unread = []
    for word in candidates:
        area = shapely.Polygon(_expand_quad(word.quad, 0, 0))
        radius = config.min_unread_size * min(_fit_box(word.quad)[1]) / 2
        if not area.difference(shapely.union_all(tree.geometries[tree.query(area)])).buffer(-radius).is_empty:
            unread.append(word)
    return unread


def _fit_box(quad: Quad) -> tuple[tuple[float, float], tuple[float, float], float]:
    """Return the center, size and angle of the quad's rectangle, which restores corners clipped by the border."""
    return cv2.minAreaRect(np.array(quad, np.float32))


def _expand_quad(quad: Quad, margin: float, margin_pixels: float) -> np.ndarray:
    """Return float32 (4, 2): the quad's rectangle, grown on each side by `margin` text heights and `margin_pixels`."""
    center, (width, height), angle = _fit_box(quad)
    growth = 2 * (margin * min(width, height) + margin_pixels)
    return cv2.boxPoints((center, (width + growth, height + growth), angle))


def _fill_quads(mask: np.ndarray, quads: Iterable[Quad], margin: float, margin_pixels: float, level: int = 255) -> None:
    for quad in quads:
        cv2.fillConvexPoly(mask, np.round(_expand_quad(quad, margin, margin_pixels)).astype(np.int32), level)
