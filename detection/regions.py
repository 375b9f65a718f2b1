"""Maximally stable extremal regions (MSERs), and the record that describes one to the grouping stage."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from detection.config import MserConfig
from detection.tables import Table

OUTLINE_SIZE = 16
_OUTLINE_ANGLES = np.arange(OUTLINE_SIZE) * np.pi / 8
OUTLINE_DIRECTIONS = np.stack([np.cos(_OUTLINE_ANGLES), np.sin(_OUTLINE_ANGLES)])
OUTLINE_OFFSETS = 0.5 + 0.5 * np.sign(OUTLINE_DIRECTIONS.T.round(3))  # of a pixel's outermost point in each direction
RING_KERNEL = np.ones((5, 5), np.uint8)  # dilates a region to its surround
REGION_DTYPE = np.dtype(
    [
        ("outline", float, (OUTLINE_SIZE, 2)),  # the outermost point in each direction
        ("color", float, 3),  # mean YCrCb
        ("surround", float, 3),  # the same in the ring around the region
        ("area", float),
        ("stroke", float),  # mean distance to the boundary
        ("gradient", float),  # mean magnitude near the boundary
        ("solidity", float),
        ("score", float),  # the probability that it is part of a text
    ]
)


@dataclass(frozen=True)
class Regions(Table):
    points: np.ndarray  # object (n,), each int32 (area, 2): the pixels' x and y
    boxes: np.ndarray  # int (n, 4): left, top, right, bottom; the last two exclusive
    areas: np.ndarray  # int (n,)
    stability: np.ndarray  # int (n,): the number of nested regions that each represents


def create_regions(points: Sequence[np.ndarray], rectangles: Sequence[Sequence[int]]) -> Regions:
    """Return the table of pixel lists, each int32 (area, 2), with their (left, top, width, height) `rectangles`."""
    boxes = np.reshape(rectangles, (-1, 4)).astype(int)
    boxes[:, 2:] += boxes[:, :2]
    count = len(points)
    return Regions(
        np.fromiter(points, object, count), boxes, np.fromiter(map(len, points), int, count), np.ones(count, int)
    )


def extract_dark_regions(gray: np.ndarray, max_area: int, config: MserConfig) -> Regions:
    """Return the MSERs of uint8 (height, width) that are darker than their surround. The border pixels are in none."""
    if min(gray.shape) < 3:
        return create_regions([], [])
    # OpenCV's own diversity test differs between its releases, so it is turned off.
    # Its second pass, the only one that can be run alone, finds bright regions.
    mser = cv2.MSER_create(config.delta, config.min_area, max_area, max_variation=1.0, min_diversity=0.0)
    mser.setPass2Only(True)
    return create_regions(*mser.detectRegions(255 - gray))


def merge_nested_regions(regions: Regions, shape: tuple[int, ...], config: MserConfig) -> Regions:
    """Return the middle one of each run of nested regions with nearly one area. `shape` is their image's."""
    if config.max_nested_ratio >= 1:
        return regions
    chains = _find_nested_chains(regions, shape, config.max_nested_ratio)
    regions = regions.take(np.array([chain[len(chain) // 2] for chain in chains], int))
    regions.stability[:] = [len(chain) for chain in chains]
    return regions


def _find_nested_chains(regions: Regions, shape: tuple[int, ...], max_ratio: float) -> list[list[int]]:
    """Return the indices of each run of nested regions of nearly one area, from its largest member down."""
    chains: list[list[int]] = []
    innermost_chains = np.full(shape, -1, np.int32)
    areas = regions.areas.tolist()
    strides = np.array([1, shape[1]], np.int32)
    for index in np.argsort(-regions.areas, kind="stable").tolist():
        points = regions.points[index]
        parent = innermost_chains.item(points.item(1), points.item(0))
        if parent >= 0 and areas[index] > max_ratio * areas[chains[parent][0]]:
            chains[parent].append(index)
        else:
            innermost_chains.put(points.dot(strides), len(chains))
            chains.append([index])
    return chains


def compute_color_and_gradient(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the images that region features are averaged over: uint8 YCrCb, and float32 gradient magnitude."""
    color = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
    gray = cv2.extractChannel(color, 0)
    return color, cv2.magnitude(*(cv2.Sobel(gray, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (0, 1)))


def get_bounding_boxes(outlines: np.ndarray) -> np.ndarray:
    """Return (n, 4): left, top, right and bottom of `outlines` (n, points, 2)."""
    return np.hstack([outlines.min(axis=1), outlines.max(axis=1)])
