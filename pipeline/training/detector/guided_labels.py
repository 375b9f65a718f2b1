"""Labels for the regions, proposals and gaps that the default detector finds in a scene."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from detection.classifier import stack_features
from detection.guided.atlas import Atlas
from detection.guided.candidates import CandidateSet
from detection.guided.config import DEFAULT_CONFIG
from detection.guided.gaps import GAP_FEATURES, Segments, compute_gap_features, split_segments
from detection.guided.lines import LineSplitter, group_candidates
from detection.guided.prior import PriorMaps
from detection.guided.proposals import Proposals
from detection.guided.region_features import AtlasRegions
from ocrbase.geometry import interpolate_edges, measure_polygon, rectify_polygon
from pipeline.training.detector.scenes import Scene, measure_coverage

UNKNOWN = -1  # a label beside 0 and 1, and the index of the word under a point that is in none


@dataclass(frozen=True)
class LabelConfig:
    max_ignored_fraction: float = 0.4  # of a proposal
    min_text_fraction: float = 0.4
    max_height_ratio: float = 2  # between a proposal and the word under it
    sample_count: int = 5  # points along a proposal at which that word is looked up
    foreground_level: int = 110
    max_center_overhang: float = 0.1  # of a character beyond its proposal, in text heights
    min_character_height: float = 0.6  # of a region that is one of several touching characters, in their height
    touching_weight: float = 0.6  # of the pixels of those other characters
    min_character_iou: float = 0.6
    max_background_iou: float = 0.45


_CONFIG = LabelConfig()


class LabelledGaps(NamedTuple):
    segments: Segments
    indices: np.ndarray  # of the segment before each gap
    features: np.ndarray  # (n, len(GAP_FEATURES))
    is_space: np.ndarray


def find_words(scene: Scene, points: np.ndarray) -> np.ndarray:
    """Return int (n,): the index of the first word that contains each of `points` (n, 2), or UNKNOWN."""
    indices = np.full(len(points), UNKNOWN)
    for index, polygon in enumerate(scene.polygons):
        is_near = ((points >= polygon.min(axis=0)) & (points <= polygon.max(axis=0))).all(axis=1)
        for row in np.flatnonzero(is_near & (indices == UNKNOWN)):
            if cv2.pointPolygonTest(polygon.astype(np.float32), points[row].tolist(), False) >= 0:
                indices[row] = index
    return indices


def label_proposals(scene: Scene, proposals: Proposals) -> np.ndarray:
    """Return int (n,): 1 for a proposal on text of about its own height, UNKNOWN on ignored areas, else 0."""
    fractions = np.linspace(0, 1, _CONFIG.sample_count)
    points = np.reshape(
        [np.mean(interpolate_edges(polygon, fractions), axis=0) for polygon in proposals.polygons], (-1, 2)
    )
    word_heights = np.array([*(max(measure_polygon(polygon)[1], 1) for polygon in scene.polygons), np.nan])
    ratios = word_heights[find_words(scene, points)].reshape(-1, len(fractions)) / proposals.heights[:, None]
    has_height = (np.maximum(ratios, 1 / ratios) < _CONFIG.max_height_ratio).any(axis=1)
    text, ignored = np.reshape([measure_coverage(scene, polygon) for polygon in proposals.polygons], (-1, 2)).T
    return np.where(ignored > _CONFIG.max_ignored_fraction, UNKNOWN, has_height & (text > _CONFIG.min_text_fraction))


def label_regions(foreground: np.ndarray, atlas: Atlas, regions: AtlasRegions, is_text: np.ndarray) -> np.ndarray:
    """Return int (n,): 1 for whole characters of the proposal's word, 0 for clear non-characters, else UNKNOWN.

    `foreground` is the scene's, and only the regions of the proposals where `is_text` are labelled.
    """
    labels = np.full(len(regions), UNKNOWN)
    for crop_id in np.flatnonzero(is_text).tolist():
        left, _, _, row_count = atlas.crop_boxes[crop_id]
        polygon = atlas.proposals.get_polygon(crop_id)
        crop = rectify_polygon(foreground, polygon, row_count, DEFAULT_CONFIG.characters.atlas.margin)
        _, components, stats, centers = cv2.connectedComponentsWithStats(
            (crop > _CONFIG.foreground_level).view(np.uint8)
        )
        box = atlas.text_boxes[crop_id] - (left, 0, left, 0)
        overhang = _CONFIG.max_center_overhang * atlas.text_heights[crop_id]
        is_own = ((centers > box[:2] - overhang) & (centers < box[2:] + overhang)).all(axis=1)
        is_own[0] = False
        areas = stats[:, cv2.CC_STAT_AREA]
        for index in np.flatnonzero(regions.crop_ids == crop_id):
            xs, ys = regions.points[index].T
            overlaps = np.bincount(components[ys, xs - left], minlength=len(is_own)) * is_own
            # A region may span several characters, or be one character of several that touch.
            is_tall = np.ptp(ys) >= _CONFIG.min_character_height * stats[:, cv2.CC_STAT_HEIGHT]
            expected = np.where(is_tall, overlaps + _CONFIG.touching_weight * (areas - overlaps), areas)
            iou = overlaps.sum() / (len(xs) + expected[overlaps > 0].sum() - overlaps.sum())
            if not _CONFIG.max_background_iou <= iou <= _CONFIG.min_character_iou:
                labels[index] = iou > _CONFIG.min_character_iou
    return labels


def label_gaps(scene: Scene, prior: PriorMaps, found: CandidateSet, is_text: np.ndarray) -> LabelledGaps | None:
    """Return the gaps between the candidates where `is_text` that have a labelled word on both sides, if any may."""
    if not scene.has_word_labels or not is_text.any():
        return None
    confident = replace(found.candidates, logits=np.full(len(is_text), np.inf))
    grouping = group_candidates(found, is_text, scene.image.shape[1::-1], DEFAULT_CONFIG.lines)
    splitter = LineSplitter(confident, grouping, DEFAULT_CONFIG.lines)
    rows = [row for group in grouping.groups for row in splitter.split_group(group)]
    segments = split_segments(found, rows, DEFAULT_CONFIG.words)
    features = stack_features(compute_gap_features(segments, confident, prior, DEFAULT_CONFIG.words), GAP_FEATURES)
    ranges = zip(segments.starts, segments.ends, strict=True)
    words = find_words(
        scene, np.array([found.characters.outlines[start:end].mean(axis=(0, 1)) for start, end in ranges])
    )
    indices = segments.gap_indices
    is_known = (words[indices] != UNKNOWN) & (words[indices + 1] != UNKNOWN)
    indices = indices[is_known]
    return LabelledGaps(segments, indices, features[is_known], words[indices] != words[indices + 1])
