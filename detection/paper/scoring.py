"""Selects among overlapping line proposals: completes the probable ones, and scores each as a whole."""

from typing import NamedTuple

import cv2
import numpy as np

from detection.paper.config import CompletionConfig, ScoringConfig
from detection.paper.hog import HOG_FEATURES, compute_hog_features
from detection.paper.proposals import LINE_FEATURES, LineProposal, compute_intersection_areas
from ocrbase.geometry import find_long_axis, fit_rectangle, get_extents

_GROWTH_FEATURES = ("size_to_same_color_completion", "size_to_any_color_completion", "size_to_proposal")
_CONTEXT_FEATURES = (
    "line_probability",
    "line_probability_to_max",
    *_GROWTH_FEATURES,
    "proposal_count",
    "completed_region_count",
    "similar_probability_sum",
    "similar_channel_count",
    "max_enclosing_probability",
    "max_enclosed_probability",
    "height_to_image",
    "completed_aspect",
    "median_region_height",
    "completed_mean_score",
    "border_distance",
)
HYPOTHESIS_FEATURES = LINE_FEATURES + _CONTEXT_FEATURES + HOG_FEATURES


class LineHypothesis(NamedTuple):
    line: LineProposal
    quad: np.ndarray
    probability: float  # from the line classifier
    features: np.ndarray  # (len(HYPOTHESIS_FEATURES),)


def create_hypotheses(
    image: np.ndarray, proposals: list[LineProposal], probabilities: np.ndarray, config: ScoringConfig
) -> list[LineHypothesis]:
    """Return the distinct probable lines, as proposed and as completed. `probabilities` is (len(proposals),)."""
    count = np.clip((probabilities > config.min_line_probability).sum(), *config.hypothesis_count_range)
    order = np.argsort(-probabilities, kind="stable")[:count]
    ious, _ = _compute_overlaps(_fit_quads([proposals[index] for index in order]))
    order = order[_suppress_duplicates(ious, config)]
    lines = [proposals[index] for index in order]
    completed = [_complete_line(line, config.completion, any_color=False) for line in lines]
    lines = [*completed, *(_complete_line(line, config.completion, any_color=True) for line in completed), *lines]
    sizes = np.reshape([len(line.member_indices) for line in lines], (3, -1))
    growth = np.column_stack([sizes.ravel() / np.tile(stage_sizes, 3) for stage_sizes in sizes])
    probabilities = np.tile(probabilities[order], 3)
    quads = _fit_quads(lines)
    ious, inside_fractions = _compute_overlaps(quads)
    channels = np.array([line.source.channel for line in lines], int)
    hypotheses = []
    for index in _suppress_duplicates(ious, config):
        line = lines[index]
        quad = quads[index]
        boxes = line.boxes
        is_similar = ious[index] > config.similar_iou
        is_enclosing = (inside_fractions[index] > config.nested_overlap) & ~is_similar
        is_enclosed = (inside_fractions[:, index] > config.nested_overlap) & ~is_similar
        length, height = np.hypot(*(quad[[1, 3]] - quad[0]).T)
        context = {
            "line_probability": probabilities[index],
            "line_probability_to_max": probabilities[index] / probabilities.max(),
            **dict(zip(_GROWTH_FEATURES, growth[index], strict=True)),
            "proposal_count": len(order),
            "completed_region_count": len(boxes),
            "similar_probability_sum": probabilities[is_similar].sum(),
            "similar_channel_count": len(set(channels[is_similar])),
            "max_enclosing_probability": probabilities[is_enclosing].max(initial=0),
            "max_enclosed_probability": probabilities[is_enclosed].max(initial=0),
            "height_to_image": height / max(image.shape),
            "completed_aspect": length / height,
            "median_region_height": np.median(boxes[:, 3] - boxes[:, 1]) / height,
            "completed_mean_score": line.source.regions["score"][line.member_indices].mean(),
            "border_distance": min(quad.min(), (image.shape[1::-1] - quad).min()) / height,
        }
        parts = [line.features, [context[name] for name in _CONTEXT_FEATURES], compute_hog_features(image, quad)]
        hypotheses.append(LineHypothesis(line, quad, probabilities[index], np.concatenate(parts)))
    return hypotheses


def suppress_non_maxima(
    hypotheses: list[LineHypothesis], scores: np.ndarray, size: tuple[int, int], config: ScoringConfig
) -> list[tuple[LineProposal, float]]:
    """Return the accepted lines that no better one covers, with the probability that either classifier is right."""
    min_score = np.clip(config.min_score_ratio * scores.max(initial=0), *config.min_score_range)
    accepted = [pair for pair in zip(hypotheses, scores.tolist(), strict=True) if pair[1] > min_score]
    accepted.sort(key=lambda pair: -pair[1] * cv2.contourArea(pair[0].quad.astype(np.float32)) ** config.area_exponent)
    covered = np.zeros(size[::-1], np.uint8)
    selected = []
    for hypothesis, score in accepted:
        quad = hypothesis.quad.round().clip(0, np.subtract(size, 1)).astype(np.int32)
        left, top, width, height = cv2.boundingRect(quad)
        mask = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), quad - (left, top), 1)
        window = covered[top : top + height, left : left + width]
        if cv2.mean(window, mask)[0] < config.max_covered_fraction:
            window |= mask
            selected.append((hypothesis.line, float(1 - (1 - score) * (1 - hypothesis.probability))))
    return selected


def _fit_quads(lines: list[LineProposal]) -> np.ndarray:
    return np.reshape([fit_rectangle(line.outlines.reshape(-1, 2), line.angle) for line in lines], (-1, 4, 2))


def _compute_overlaps(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each pair's upright boxes, the IoU and the fraction of the first that is inside the second."""
    intersections = compute_intersection_areas(quads)
    areas = intersections.diagonal()
    return intersections / (areas[:, None] + areas - intersections), intersections / areas[:, None]


def _suppress_duplicates(ious: np.ndarray, config: ScoringConfig) -> np.ndarray:
    is_selected = np.ones(len(ious), bool)
    for index, is_duplicate in enumerate(ious > config.duplicate_iou):
        if is_selected[index]:
            is_selected[index + 1 :] &= ~is_duplicate[index + 1 :]
    return np.flatnonzero(is_selected)


def _complete_line(line: LineProposal, config: CompletionConfig, any_color: bool) -> LineProposal:
    """Add what grouping left out within a line or at its ends: regions of its color, or probable ones of any color."""
    regions = line.source.regions
    members = line.member_indices
    angle = line.angle
    outlines = regions["outline"]
    colors = regions["color"]
    scores = regions["score"]
    contrast = np.median(abs(colors[members] - regions["surround"][members]).sum(axis=1))
    color_distances = abs(colors - np.median(colors[members], axis=0)).sum(axis=1)
    is_eligible = color_distances < config.color_tolerance_ratio * contrast + config.color_tolerance
    is_eligible &= scores > config.min_same_color_probability
    is_eligible |= any_color & (scores > config.min_any_color_probability)
    is_eligible[members] = False
    others = np.flatnonzero(is_eligible)
    max_height = config.max_height_growth * np.ptp(line.boxes[:, 1::2])
    for _ in range(config.max_iterations):
        member_boxes = get_extents(outlines[members], angle)
        boxes = get_extents(outlines[others], angle)
        left, top = member_boxes[:, :2].min(axis=0)
        right, bottom = member_boxes[:, 2:].max(axis=0)
        height = np.sort(member_boxes[:, 3] - member_boxes[:, 1])[3 * len(members) // 4]
        can_extend = scores[others] > config.min_extension_probability
        can_extend &= boxes[:, 3] - boxes[:, 1] > config.min_extension_height * height
        fits = np.maximum(left - boxes[:, 2], boxes[:, 0] - right) < np.where(can_extend, config.max_gap, 0) * height
        fits &= boxes[:, 1] > top - config.max_overhang * height
        fits &= boxes[:, 3] < bottom + config.max_overhang * height
        fits &= np.maximum(boxes[:, 3], bottom) - np.minimum(boxes[:, 1], top) < max(max_height, bottom - top + 1)
        if not fits.any():
            break
        members = np.concatenate([members, others[fits]])
        others = others[~fits]
        new_angle = find_long_axis(outlines[members].reshape(-1, 2))
        angle = new_angle if abs(new_angle - angle) < config.max_angle_change else angle
    return line._replace(member_indices=members, angle=angle)
