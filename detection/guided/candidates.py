"""The tables that both kinds of atlas produce, and that grouping, line splitting and word splitting consume."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from detection.guided.atlas import Atlas, map_to_image, trace_boxes
from detection.guided.config import GuidedConfig
from detection.guided.proposals import EDGE_POINTS, Proposals
from detection.regions import (
    OUTLINE_DIRECTIONS,
    OUTLINE_OFFSETS,
    REGION_DTYPE,
    RING_KERNEL,
    Regions,
    compute_color_and_gradient,
)
from detection.tables import Table, mean_by_id
from ocrbase.geometry import get_axes, get_extents


@dataclass(frozen=True)
class Candidates(Proposals):
    """Proposals fitted to their regions: words, or whole lines of clear print. Boxes are in the candidate's atlas."""

    text_boxes: np.ndarray  # (n, 4): the proposal's
    boxes: np.ndarray  # (n, 4): the text's
    is_fitted: np.ndarray  # bool (n, 4): whether the characters reach that side of the box
    has_regions: np.ndarray  # whether its characters are MSERs, and not one fallback region
    is_print: np.ndarray
    coverage: np.ndarray  # the fraction of the proposal's length that MSERs span
    character_scores: np.ndarray  # mean probability
    logits: np.ndarray  # that it is text

    def map_to_image(self, indices: np.ndarray, points: np.ndarray) -> np.ndarray:
        return map_to_image(self.polygons, self.text_boxes, indices, points)

    def map_box(self, index: int, box: np.ndarray) -> np.ndarray:
        """Return a box of one candidate's atlas as a polygon in the image."""
        points = trace_boxes(box[None], EDGE_POINTS if self.is_curved[index] else 2)
        return self.map_to_image(np.array([index]), points)[0]


@dataclass(frozen=True)
class Characters(Table):
    """Sorted by candidate, and then from left to right. Every candidate has at least one."""

    candidate_ids: np.ndarray
    boxes: np.ndarray  # (n, 4) in the atlas
    outlines: np.ndarray  # (n, OUTLINE_SIZE, 2) in the image


class MaskLayer(NamedTuple):
    """The regions of one atlas that belong in the mask."""

    atlas: Atlas
    regions: Regions
    candidate_ids: np.ndarray


class CandidateSet(NamedTuple):
    candidates: Candidates
    characters: Characters
    cue_regions: np.ndarray  # REGION_DTYPE records in the image's pixels; every candidate has at least one
    cue_candidate_ids: np.ndarray  # sorted
    mask_layers: list[MaskLayer]


def merge_candidate_sets(sets: Sequence[CandidateSet]) -> CandidateSet:
    if len(sets) == 1:
        return sets[0]
    pairs = list(zip(sets, np.cumsum([0, *(len(part.candidates) for part in sets[:-1])]), strict=True))
    return CandidateSet(
        Candidates.concatenate([part.candidates for part in sets]),
        Characters.concatenate(
            [replace(part.characters, candidate_ids=part.characters.candidate_ids + offset) for part, offset in pairs]
        ),
        np.concatenate([part.cue_regions for part in sets]),
        np.concatenate([part.cue_candidate_ids + offset for part, offset in pairs]),
        [
            layer._replace(candidate_ids=layer.candidate_ids + offset)
            for part, offset in pairs
            for layer in part.mask_layers
        ],
    )


def find_nested_duplicates(candidates: Candidates, is_confident: np.ndarray, config: GuidedConfig) -> np.ndarray:
    """Return bool (n,): the candidates that repeat text which was also found at another scale.

    A large word keeps the few small lines of print within it, such as a price's raised cents. Many are a paragraph.
    """
    is_duplicate = np.zeros(len(candidates), bool)
    small = np.flatnonzero(is_confident & candidates.is_print)
    if not len(small):
        return is_duplicate
    centers = candidates.polygons[small].mean(axis=1)
    min_heights = config.min_nested_ratio * candidates.heights[small]
    median_height = np.quantile(min_heights, 0.5, method="lower")
    for index in np.flatnonzero(is_confident & ~candidates.is_curved & (candidates.heights > median_height)):
        angle = candidates.angles[index]
        [box] = get_extents(candidates.map_box(int(index), candidates.boxes[index])[None], angle)
        local = centers @ get_axes(angle).T
        nested = small[((local > box[:2]) & (local < box[2:])).all(axis=1) & (min_heights < candidates.heights[index])]
        is_duplicate[nested if len(nested) <= config.max_nested_count else index] = True
    return is_duplicate


def measure_regions(atlas: Atlas, regions: Regions) -> np.ndarray:
    """Return REGION_DTYPE records (n,) in the atlas's pixels. The regions must be disjoint, and n above 0."""
    count = len(regions)
    # Only the columns near a region are read: few, if the regions are a sample of a page's.
    padding = len(RING_KERNEL) // 2 + 1
    is_near = atlas.find_covered_columns(regions.boxes[:, 0] - padding, regions.boxes[:, 2] + padding)
    color, gradient = compute_color_and_gradient(atlas.rgb.compress(is_near, axis=1))
    points = np.concatenate(regions.points)
    indices = points[:, 1] * gradient.shape[1] + (is_near.cumsum() - 1)[points[:, 0]]
    region_ids = np.repeat(np.arange(count), regions.areas)
    labels = np.zeros(gradient.shape, np.float32)  # cv2.dilate takes no int32.
    labels.put(indices, region_ids + 1)
    mask = (labels > 0).view(np.uint8)
    dilated = cv2.dilate(labels, RING_KERNEL)

    def average_near(is_selected: np.ndarray, *images: np.ndarray) -> np.ndarray:
        selected = np.flatnonzero(is_selected & (dilated > 0))
        ids = np.where(mask.take(selected), labels.take(selected), dilated.take(selected)).astype(int) - 1
        return np.column_stack([mean_by_id(ids, image.take(selected), count) for image in images])

    records = np.zeros(count, REGION_DTYPE)
    channels = cv2.split(color)
    distances = cv2.distanceTransform(mask, cv2.DIST_L1, 3, dstType=cv2.CV_8U).take(indices)
    records["area"] = regions.areas
    records["stroke"] = mean_by_id(region_ids, distances, count)
    records["color"] = np.column_stack([mean_by_id(region_ids, channel.take(indices), count) for channel in channels])
    records["surround"] = average_near(mask == 0, *channels)
    records["gradient"] = average_near(cv2.erode(mask, RING_KERNEL) == 0, gradient)[:, 0]
    records["solidity"] = _measure_solidity(mask, labels, count)
    is_boundary = distances == 1
    is_boundary[regions.areas.cumsum() - 1] = True  # One pixel of a region that others enclose.
    records["outline"] = _find_outlines(points[is_boundary], region_ids[is_boundary], count)
    return records


def scale_to_image(atlas: Atlas, records: np.ndarray, crop_ids: np.ndarray) -> None:
    """Convert the records of `measure_regions`, in place, to the image's pixels."""
    scales = (atlas.proposals.heights / atlas.text_heights)[crop_ids]
    records["outline"] = atlas.map_to_image(crop_ids, records["outline"])
    records["stroke"] *= scales
    records["area"] *= scales**2


def _measure_solidity(mask: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return (count,): the area of each region's largest contour over that of its convex hull."""
    solidity = np.ones(count)
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    for contour in sorted(contours, key=cv2.contourArea):
        index = int(labels.item(contour.item(1), contour.item(0))) - 1
        solidity[index] = (cv2.contourArea(contour) + 1) / (cv2.contourArea(cv2.convexHull(contour)) + 1)
    return solidity


def _find_outlines(points: np.ndarray, region_ids: np.ndarray, count: int) -> np.ndarray:
    """Return (count, OUTLINE_SIZE, 2) from boundary `points` (m, 2) that are sorted by region."""
    # An argmax for each region: the point's index is kept in the low bits of its rounded projection.
    keys = (OUTLINE_DIRECTIONS.T * 256 @ points.T).astype(np.int64) << 32 | np.arange(len(points))
    best = np.maximum.reduceat(keys, np.searchsorted(region_ids, np.arange(count)), axis=1) & 0xFFFFFFFF
    return points[best.T] + OUTLINE_OFFSETS
