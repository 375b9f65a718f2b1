"""Rectifies proposals side by side into one image, so that MSER and the features run once for all of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detection.guided.config import AtlasConfig
from detection.guided.proposals import EDGE_POINTS, Proposals
from detection.regions import Regions, extract_dark_regions, merge_nested_regions
from detection.tables import group_indices
from ocrbase.geometry import rectify_polygon


@dataclass(frozen=True)
class Atlas:
    """Boxes are left, top, right and bottom in the atlas. Every crop starts at row 0."""

    proposals: Proposals
    rgb: np.ndarray  # uint8 (height, width, 3); a lower crop repeats its last row
    crop_boxes: np.ndarray  # int (n, 4)
    text_boxes: np.ndarray  # float (n, 4): where each proposal's polygon lies
    column_ids: np.ndarray  # int (width,): the crop that each column belongs to

    @property
    def text_heights(self) -> np.ndarray:
        return self.text_boxes[:, 3] - self.text_boxes[:, 1]

    @property
    def inner_boxes(self) -> np.ndarray:
        """`text_boxes` in whole pixels."""
        return (self.text_boxes + (0, 0.5, 1, 0.5)).astype(int)

    @property
    def is_text_column(self) -> np.ndarray:
        return self.find_covered_columns(*self.inner_boxes[:, ::2].T)

    def get_crop_ids(self, regions: Regions) -> np.ndarray:
        return self.column_ids[regions.boxes[:, 0]]

    def map_to_image(self, crop_ids: np.ndarray, points: np.ndarray) -> np.ndarray:
        return map_to_image(self.proposals.polygons, self.text_boxes, crop_ids, points)

    def extract_regions(self, gray: np.ndarray, config: AtlasConfig) -> Regions:
        """Return the dark MSERs of uint8 `gray`, which has the atlas's size, that fill at most half of their crop."""
        left, _, right, bottom = self.crop_boxes.T
        max_areas = (right - left) * bottom // 2
        # Each crop's border becomes a gutter of background, which no region crosses.
        gray = gray | (np.arange(len(gray))[:, None] >= bottom[self.column_ids] - 1).view(np.uint8) * np.uint8(255)
        gray[:, np.concatenate([left, right - 1])] = 255
        regions = extract_dark_regions(gray, int(max_areas.max()), config.mser)
        regions = regions.take(regions.areas <= max_areas[self.get_crop_ids(regions)])
        return merge_nested_regions(regions, gray.shape, config.mser)

    def flatten_regions(self, regions: Regions) -> tuple[np.ndarray, np.ndarray]:
        """Return every region's pixels as indices into the flattened atlas, and the offset where each region starts."""
        points = np.concatenate([np.zeros((0, 2), np.int32), *regions.points])
        return points[:, 1] * np.intp(self.rgb.shape[1]) + points[:, 0], regions.areas.cumsum() - regions.areas

    def find_covered_columns(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return bool (width,): the columns in any of the ranges from `starts` (m,) to `ends` (m,)."""
        width = len(self.column_ids)
        openings, closings = (np.bincount(edges.clip(0, width), minlength=width + 1) for edges in (starts, ends))
        return (openings - closings).cumsum()[:-1] > 0

    def measure_coverage(self, boxes: np.ndarray, spacing: float) -> np.ndarray:
        """Return (n,): the fraction of each proposal's length within `spacing` text heights of any of `boxes`."""
        padding = np.round(spacing * self.text_heights).astype(int)[self.column_ids[boxes[:, 0]]]
        covered = np.append(0, self.find_covered_columns(boxes[:, 0] - padding, boxes[:, 2] + padding).cumsum())
        starts, ends = self.inner_boxes[:, ::2].T
        return (covered[ends] - covered[starts]) / (ends - starts)


def create_atlases(image: np.ndarray, proposals: Proposals, config: AtlasConfig) -> Iterator[Atlas]:
    """Yield `proposals` in order, in as few atlases as `config.max_area` allows: usually one."""
    margin = np.array(config.margin)
    row_counts = np.round(proposals.heights.clip(*config.height_range) * (1 + 2 * margin[1])).astype(int)
    text_heights = row_counts / (1 + 2 * margin[1])
    areas = row_counts.max(initial=0) * text_heights * (proposals.lengths / proposals.heights + 2 * margin[0])
    for indices in group_indices(areas.cumsum() // config.max_area):
        crops = [rectify_polygon(image, proposals.get_polygon(i), row_counts[i], config.margin) for i in indices]
        widths = np.array([crop.shape[1] for crop in crops])
        ends = widths.cumsum()
        crop_boxes = np.column_stack([ends - widths, np.zeros_like(ends), ends, row_counts[indices]])
        rgb = np.empty((row_counts[indices].max(), ends[-1], *image.shape[2:]), np.uint8)
        for crop, (left, _, right, bottom) in zip(crops, crop_boxes.tolist(), strict=True):
            rgb[:bottom, left:right] = crop
            rgb[bottom:, left:right] = crop[-1]
        # From the actual width, which is rounded and limited.
        aspects = proposals.lengths[indices] / proposals.heights[indices]
        insets = np.column_stack([widths / (aspects + 2 * margin[0]), text_heights[indices]]) * margin
        text_boxes = crop_boxes + np.hstack([insets, -insets])
        yield Atlas(proposals.take(indices), rgb, crop_boxes, text_boxes, np.repeat(np.arange(len(crops)), widths))


def map_to_image(polygons: np.ndarray, text_boxes: np.ndarray, ids: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return atlas `points` (m, k, 2) in the image's pixels. `ids` (m,) index a proposal's polygon and text box."""
    left, top, right, bottom = text_boxes[ids].T[..., None]
    positions = (points[..., 0] - left) * ((EDGE_POINTS - 1) / (right - left))
    segments = positions.astype(int).clip(0, EDGE_POINTS - 2)
    positions -= segments
    vertices = polygons.view(complex).ravel()
    first_vertices = 2 * EDGE_POINTS * ids[:, None]
    upper_indices = first_vertices + segments
    lower_indices = first_vertices + (2 * EDGE_POINTS - 1) - segments
    upper = vertices[upper_indices] * (1 - positions) + vertices[upper_indices + 1] * positions
    lower = vertices[lower_indices] * (1 - positions) + vertices[lower_indices - 1] * positions
    mapped = upper + (points[..., 1] - top) / (bottom - top) * (lower - upper)
    return np.stack([mapped.real, mapped.imag], axis=-1)


def trace_boxes(boxes: np.ndarray, point_count: int) -> np.ndarray:
    """Return (n, 2 * point_count, 2): `boxes` (n, 4) as polygons with `point_count` points on each long edge."""
    fractions = np.arange(point_count) / (point_count - 1)
    xs = boxes[:, :1] + (boxes[:, 2:3] - boxes[:, :1]) * np.append(fractions, fractions[::-1])
    return np.stack([xs, boxes[:, 1::2].repeat(point_count, axis=1)], axis=-1)
