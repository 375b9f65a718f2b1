"""Fits a polygon to each word of a line, and a quad to the line."""

import math
from collections.abc import Sequence

import numpy as np

from detection.classifier import sigmoid
from detection.guided.atlas import trace_boxes
from detection.guided.candidates import CandidateSet
from detection.guided.config import WordConfig
from detection.guided.gaps import Segments
from detection.tables import expand_ranges, find_offsets, merge_boxes
from detection.types import Line, Word
from ocrbase.geometry import get_axes, get_corners, get_direction, get_extents

_TILTS = np.radians(np.arange(-8, 8.1, 0.5))
_OUTWARDS = np.array([-1, -1, 1, 1])


def create_lines(
    found: CandidateSet, segments: Segments, is_word_start: np.ndarray, group_ids: Sequence[int], config: WordConfig
) -> list[Line]:
    """Return a line for each row. `is_word_start` is bool for each segment, and `group_ids` has one for each row."""
    candidates = found.candidates
    ids = segments.candidate_ids
    starts = np.flatnonzero(is_word_start)
    ends = np.append(starts[1:], len(segments))
    angles = segments.angles[starts]
    probabilities = sigmoid(candidates.logits)
    boxes = _fit_print_boxes(found, segments, starts, config)
    polygons = list(_rotate_boxes(boxes, angles))
    is_print = np.logical_and.reduceat(candidates.is_print[ids], starts)
    anchors = None if is_print.all() else _find_anchors(found)
    for index in np.flatnonzero(~is_print):
        assert anchors is not None
        polygon = _fit_word(found, segments.take(np.arange(starts[index], ends[index])), anchors, config)
        # Near the vertical, a word and its line may point in opposite directions.
        if math.cos(get_direction(polygon) - angles[index]) < 0:
            polygon = np.roll(polygon, len(polygon) // 2, axis=0)
        polygons[index] = polygon
        boxes[index] = get_extents(polygon[None], angles[index])[0]
    words = list(map(Word, polygons, np.maximum.reduceat(probabilities[ids], starts).tolist()))

    offsets = find_offsets(segments.row_ids[starts], len(group_ids))
    line_boxes = merge_boxes(boxes, offsets[:-1])
    max_heights = np.maximum.reduceat(candidates.heights[ids], starts[offsets[:-1]])
    margins = config.line_margin * np.minimum(line_boxes[:, 3] - line_boxes[:, 1], max_heights)
    quads = _rotate_boxes(line_boxes + margins[:, None] * _OUTWARDS, angles[offsets[:-1]])
    lengths = segments.boxes[:, 2] - segments.boxes[:, 0] + 1e-6

    def average_by_length(values: np.ndarray) -> list[float]:
        return (np.bincount(segments.row_ids, lengths * values[ids]) / np.bincount(segments.row_ids, lengths)).tolist()

    confidences = average_by_length(probabilities)
    sources = ["regions" if fraction >= 0.5 else "prior" for fraction in average_by_length(candidates.has_regions)]
    return [
        Line(quads[row], tuple(words[offsets[row] : offsets[row + 1]]), confidences[row], sources[row], group_id)
        for row, group_id in enumerate(group_ids)
    ]


def _rotate_boxes(boxes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return quads (n, 4, 2) in the image for `boxes` (n, 4) in the frames of lines at `angles` (n,)."""
    return (trace_boxes(boxes, 2).view(complex) * np.exp(1j * angles)[:, None, None]).view(float)


def _fit_print_boxes(found: CandidateSet, segments: Segments, starts: np.ndarray, config: WordConfig) -> np.ndarray:
    """Return (len(starts), 4): each word's box in its row's frame, if it is print."""
    ids = segments.candidate_ids[starts]
    heights = found.candidates.heights[ids]
    boxes = merge_boxes(segments.boxes, starts)
    flat = np.flatnonzero(boxes[:, 3] - boxes[:, 1] < config.min_print_height * heights)
    bands = found.candidates.text_boxes[ids[flat]]
    bands[:, ::2] = found.characters.boxes[segments.starts[starts[flat]], ::2]
    corners = found.candidates.map_to_image(ids[flat], trace_boxes(bands, 2)).view(complex)[..., 0]
    ys = np.hstack([(corners * np.exp(-1j * segments.angles[starts[flat], None])).imag, boxes[flat, 1::2]])
    boxes[flat, 1] = ys.min(axis=1)
    boxes[flat, 3] = ys.max(axis=1)
    return boxes + config.print_margin * heights[:, None] * _OUTWARDS


def _find_anchors(found: CandidateSet) -> np.ndarray:
    """Return (characters, 4, 2): points in the atlas on the sides of its candidate's box that no character reaches.

    The other points are the character's center.
    """
    characters = found.characters
    ids = characters.candidate_ids
    boxes = found.candidates.boxes[ids]
    centers = (characters.boxes[:, :2] + characters.boxes[:, 2:]) / 2
    middles = (boxes[:, 1] + boxes[:, 3]) / 2
    xs = np.column_stack([boxes[:, 0], centers[:, 0], boxes[:, 2], centers[:, 0]])
    ys = np.column_stack([middles, boxes[:, 1], middles, boxes[:, 3]])
    is_anchored = ~found.candidates.is_fitted[ids]
    is_anchored[:, 0] &= np.diff(ids, prepend=-1) > 0
    is_anchored[:, 2] &= np.diff(ids, append=-1) != 0
    return np.where(is_anchored[..., None], np.stack([xs, ys], axis=-1), centers[:, None])


def _fit_word(found: CandidateSet, segments: Segments, anchors: np.ndarray, config: WordConfig) -> np.ndarray:
    """Return the polygon around one word's segments: along the prior's curve if they lie on one, else a quad."""
    candidates = found.candidates
    index = segments.candidate_ids[0]
    is_one_candidate = (segments.candidate_ids == index).all()
    members = expand_ranges(segments.starts, segments.ends)
    height = candidates.heights[index]
    text_box = candidates.text_boxes[index]
    unit = text_box[3] - text_box[1]
    largeness = min(height / config.large_height, 1)
    uncertainty = config.base_margin + config.uncertainty_margin * (1 - candidates.character_scores[index])
    margin = ((1 - largeness) * uncertainty + config.margin_pixels / height) * candidates.has_regions[index]
    if candidates.is_curved[index] and is_one_candidate:
        points = np.concatenate([found.characters.boxes[members].reshape(-1, 2), anchors[members].reshape(-1, 2)])
        box = np.append(points.min(axis=0), points.max(axis=0))
        return candidates.map_box(index, box + margin * unit * _OUTWARDS)
    if not candidates.has_regions[index] and len(segments) == 1:
        return candidates.map_box(index, text_box - config.fallback_inset * largeness * unit * _OUTWARDS)
    outlines = found.characters.outlines[members]
    points = outlines.reshape(-1, 2)
    if not candidates.is_fitted[segments.candidate_ids].all():
        mapped = candidates.map_to_image(found.characters.candidate_ids[members], anchors[members])
        points = np.concatenate([points, mapped.reshape(-1, 2)])
    is_directed = is_one_candidate and candidates.lengths[index] > config.min_directed_length * height
    angle = _align_angle(outlines, candidates.angles[index] if is_directed else segments.angles[0], config)
    padding = margin * height
    quad = get_corners(*(get_extents(points[None], angle)[0] + padding * _OUTWARDS)) @ get_axes(angle)
    if abs(angle) < config.max_clipped_angle:  # The corners of a slightly tilted rectangle lie beyond every character.
        return quad.clip(points.min(axis=0) - padding, points.max(axis=0) + padding)
    return quad


def _align_angle(outlines: np.ndarray, angle: float, config: WordConfig) -> float:
    """Return the angle near `angle` at which the characters' tops and bottoms align best, with a bias to upright."""
    upright = round(angle / (np.pi / 2)) * np.pi / 2
    angles = np.append(angle + _TILTS, upright) if abs(angle - upright) < config.max_upright_angle else angle + _TILTS
    across = outlines[:: len(outlines) // config.max_aligned_characters + 1] @ np.array(
        [-np.sin(angles), np.cos(angles)]
    )
    edges = np.array([across.min(axis=1), across.max(axis=1)])
    edges /= config.alignment_tolerance * (edges[1] - edges[0]).max() + config.alignment_tolerance_pixels
    scores = np.exp(-np.square(edges[:, :, None] - edges[:, None])).sum(axis=(0, 1, 2)) / edges.shape[1]
    scores += config.upright_bonus * (angles == upright) - config.tilt_penalty * np.square(angles - angle)
    return float(angles[scores.argmax()])
