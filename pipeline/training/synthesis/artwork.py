"""The content of a rendered sign: its bending and perspective, and how it is painted into a scene."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocrbase.geometry import get_corners, interpolate_edges
from pipeline.training.synthesis.augment import bend_image, compute_relief
from pipeline.training.synthesis.canvas import Color, blend_color, sample_color

_MIN_LUMINANCE_CONTRAST = 45
_MIN_CHROMA_CONTRAST = 130


class Artwork(NamedTuple):
    layers: np.ndarray  # uint8 (height, width, 2): the letters, and their outline or shadow
    polygons: list[np.ndarray]  # of the words
    continuation_indices: list[int]  # of the words that follow the previous word in a line


def bend_artwork(artwork: Artwork, angle: float) -> Artwork:
    """Wrap `artwork` along an arc of `angle` radians."""
    if not artwork.polygons:
        return artwork
    edges = (interpolate_edges(polygon, np.linspace(0, 1, 6)) for polygon in artwork.polygons)
    points = np.concatenate([edge for top, bottom in edges for edge in (top, bottom[::-1])])
    layers, points = bend_image(artwork.layers, points, angle)
    return artwork._replace(layers=layers, polygons=np.split(points, len(artwork.polygons)))


def foreshorten_artwork(artwork: Artwork, rng: random.Random) -> Artwork:
    """Apply a side view: narrower, sloping, and smaller at the far end."""
    height, width = artwork.layers.shape[:2]
    target_width = width * rng.uniform(0.5, 1)
    far_scale = rng.uniform(max(0.55, 1 - width / height / 8), 1)
    corners = get_corners(0, 0, target_width, height)
    far_end = rng.choice([[1, 2], [0, 3]])
    corners[far_end, 1] = corners[far_end, 1] * far_scale + rng.gauss(0, 0.15) * target_width
    corners -= corners.min(axis=0)
    matrix = cv2.getPerspectiveTransform(
        get_corners(0, 0, width, height).astype(np.float32), corners.astype(np.float32)
    )
    return artwork._replace(
        layers=cv2.warpPerspective(artwork.layers, matrix, np.ceil(corners.max(axis=0)).astype(int)),
        polygons=[cv2.perspectiveTransform(polygon[None], matrix)[0] for polygon in artwork.polygons],
    )


def _sample_contrasting_color(other: Sequence[float], rng: random.Random) -> Color:
    while True:
        level = rng.randint(0, 255)
        color = sample_color(rng) if rng.random() < 0.5 else (level, level, level)
        difference = np.subtract(color, other)
        if abs(difference @ [0.3, 0.59, 0.11]) > _MIN_LUMINANCE_CONTRAST or np.ptp(difference) > _MIN_CHROMA_CONTRAST:
            return color


def paint_layers(image: np.ndarray, layers: np.ndarray, area: np.ndarray, rng: random.Random) -> np.ndarray:
    """Return `image`, uint8 (height, width, 3), with `layers`, uint8 (height, width, 2), painted on it.

    `area`, uint8 (height, width), is 1 on the sign. A textured area gets a plain board first.
    """
    letters, edge = cv2.split(layers)
    if cv2.meanStdDev(image, mask=area)[1].mean() > rng.uniform(15, 45):
        image = blend_color(image, _sample_contrasting_color([-100] * 3, rng), area * rng.randint(190, 255))
    background = cv2.mean(image, area)[:3]
    color = _sample_contrasting_color(background, rng)
    painted = blend_color(blend_color(image, _sample_contrasting_color(color, rng), edge), color, letters)
    [effect] = rng.choices(["none", "two_colors", "faded", "embossed"], [58, 12, 15, 15])
    if effect == "two_colors":
        noise = cv2.resize(np.frombuffer(rng.randbytes(9), np.uint8).reshape(3, 3), letters.shape[::-1])
        return blend_color(painted, _sample_contrasting_color(background, rng), letters * (noise > 128))
    if effect == "none":
        return painted
    transparency = rng.uniform(0.4, 0.7) if effect == "faded" else rng.uniform(0.5, 1)
    painted = cv2.addWeighted(image, transparency, painted, 1 - transparency, 0)
    if effect == "faded":
        return painted
    shading = compute_relief(cv2.blur(letters, (rng.choice([1, 3, 5]),) * 2).astype(np.float32), rng) * rng.uniform(
        0.3, 0.8
    )
    return cv2.add(painted, cv2.merge([shading] * 3), dtype=cv2.CV_8U)
