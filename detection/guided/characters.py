"""Selects the characters among an atlas's regions, and fits each word proposal to them."""

import cv2
import numpy as np

from detection.classifier import BoostedTreeClassifier, Features, stack_features
from detection.guided.atlas import Atlas
from detection.guided.candidates import (
    Candidates,
    CandidateSet,
    Characters,
    MaskLayer,
    measure_regions,
    scale_to_image,
)
from detection.guided.config import CharacterConfig, MarkConfig
from detection.guided.proposals import PROPOSAL_FEATURES
from detection.guided.region_features import (
    CHARACTER_FEATURES,
    AtlasRegions,
    compute_character_features,
    convert_atlas_to_gray,
    extract_both_polarities,
)
from detection.regions import Regions, create_regions
from detection.tables import find_offsets, mean_by_id, merge_boxes, std_by_id

_OUTWARDS = np.array([-1, -1, 1, 1])
_SHIFT_FEATURES = ("left_shift", "top_shift", "right_shift", "bottom_shift")
WORD_FEATURES = (
    *PROPOSAL_FEATURES,
    "text_height",
    "coverage",
    "character_count",
    *_SHIFT_FEATURES,
    "mean_character_score",
    "character_score_sum",
    "stroke",
    "stroke_variation",
    "character_height_std",
    "gradient",
    "contrast",
    "solidity",
    "color_std",
    "surround_std",
)


def create_word_candidates(
    atlas: Atlas, classifier: BoostedTreeClassifier, config: CharacterConfig
) -> tuple[CandidateSet, np.ndarray]:
    """Return a candidate for each proposal, with logit 0, and the word classifier's rows (n, len(WORD_FEATURES))."""
    count = len(atlas.proposals)
    gray = convert_atlas_to_gray(atlas)
    regions = extract_both_polarities(atlas, gray, config)
    region_features = compute_character_features(atlas, gray, regions)
    probabilities = classifier.predict_probabilities(stack_features(region_features, CHARACTER_FEATURES))
    possible, is_bright = _select_regions(atlas, regions, probabilities, config)
    confident = possible[probabilities[possible] > config.min_probability]
    coverage = atlas.measure_coverage(regions.boxes[confident], config.spacing)
    character_counts = np.bincount(regions.crop_ids[confident], minlength=count)
    has_regions = (coverage >= config.min_coverage) & (character_counts > 0)
    confident = confident[has_regions[regions.crop_ids[confident]]]

    has_polarity = np.bincount(regions.crop_ids[possible], minlength=count) > 0
    fallbacks = _create_fallback_regions(atlas, gray, np.flatnonzero(~has_regions), is_bright, has_polarity)
    selected = Regions.concatenate([fallbacks, regions.take(confident)])
    order = selected.boxes[:, 0].argsort(kind="stable")
    selected = selected.take(order)
    ids = atlas.get_crop_ids(selected)
    records = measure_regions(atlas, selected)
    records["score"] = np.append(np.zeros(len(fallbacks)), probabilities[confident])[order]
    scores = mean_by_id(ids, records["score"], count)

    units = atlas.text_heights[:, None]
    tight_boxes = merge_boxes(selected.boxes, find_offsets(ids, count)[:-1])
    shifts = (tight_boxes - atlas.text_boxes) * _OUTWARDS / units * has_regions[:, None]
    max_insets = np.tile(config.atlas.margin, 2) * (config.base_inset + scores * coverage)[:, None]
    is_fitted = (shifts > -max_insets) & has_regions[:, None]
    inset_boxes = atlas.text_boxes - config.unfitted_inset * units * _OUTWARDS * has_regions[:, None]
    boxes = np.where(is_fitted, tight_boxes, inset_boxes)
    marks = _find_marks(atlas, regions, region_features, confident, tight_boxes, is_bright, config.marks)
    boxes, is_fitted = _include_marks(regions, marks, boxes, is_fitted)

    features = {
        **{name: atlas.proposals.features[name] for name in PROPOSAL_FEATURES},
        **dict(zip(_SHIFT_FEATURES, shifts.T, strict=True)),
        **_summarize_characters(atlas, selected, records, ids),
        "coverage": coverage,
        "character_count": character_counts,
        "mean_character_score": scores,
    }
    scale_to_image(atlas, records, ids)
    candidates = Candidates(
        **vars(atlas.proposals),
        text_boxes=atlas.text_boxes,
        boxes=boxes,
        is_fitted=is_fitted,
        has_regions=has_regions,
        is_print=np.zeros(count, bool),
        coverage=coverage,
        character_scores=scores,
        logits=np.zeros(count),
    )
    # The mask also takes less certain regions, even in place of a fallback region.
    is_covered = atlas.measure_coverage(regions.boxes[possible], config.spacing) > config.min_mask_coverage
    masked = Regions.concatenate(
        [selected.take(~is_covered[ids]), regions.take(possible[is_covered[regions.crop_ids[possible]]])]
    )
    layers = [MaskLayer(atlas, masked, atlas.get_crop_ids(masked))]
    characters = Characters(ids, selected.boxes, np.ascontiguousarray(records["outline"]))
    return CandidateSet(candidates, characters, records, ids, layers), stack_features(features, WORD_FEATURES)


def _select_regions(
    atlas: Atlas, regions: AtlasRegions, probabilities: np.ndarray, config: CharacterConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the most probable disjoint regions, in the polarity that explains more of each crop.

    Also returns whether that polarity is bright, for each crop.
    """
    left, top, right, bottom = atlas.text_boxes[regions.crop_ids].T
    centers = (regions.boxes[:, 0] + regions.boxes[:, 2]) / 2
    overhangs = np.maximum(top - regions.boxes[:, 1], regions.boxes[:, 3] - bottom) / (bottom - top)
    # What lies beyond the proposal belongs to the next word or line.
    is_inside = (centers >= left) & (centers <= right) & (overhangs <= config.max_overhang)
    indices = np.flatnonzero(is_inside & (probabilities > config.min_mask_probability))
    priorities = probabilities[indices] * regions.areas[indices] ** config.area_exponent
    indices = indices[np.argsort(-priorities, kind="stable")]
    indices = indices[_suppress_overlaps(atlas, regions.take(indices))]
    selected = regions.take(indices)
    support = probabilities[indices] ** 2 * (selected.boxes[:, 2:] - selected.boxes[:, :2]).prod(axis=1)
    is_bright = (
        np.bincount(selected.crop_ids, np.where(selected.is_bright, support, -support), len(atlas.proposals)) > 0
    )
    return indices[selected.is_bright == is_bright[selected.crop_ids]], is_bright


def _suppress_overlaps(atlas: Atlas, regions: AtlasRegions) -> np.ndarray:
    """Return bool (n,): greedy non-maximum suppression within each polarity, of regions sorted best first."""
    pixels, _ = atlas.flatten_regions(regions)
    count = len(regions)
    owners = np.repeat(np.arange(count, dtype=np.int32), regions.areas)
    pixels = 2 * pixels + regions.is_bright[owners]
    best_owners = np.empty(2 * atlas.rgb[..., 0].size, np.int32)
    is_selected = np.zeros(count + 1, bool)
    while len(pixels):  # Each round selects every region that no better remaining one overlaps.
        best_owners[pixels] = count
        np.minimum.at(best_owners, pixels, owners)
        rivals = best_owners[pixels]
        is_best = np.zeros(count + 1, bool)
        is_best[owners] = True
        is_best[owners[rivals != owners]] = False
        is_selected |= is_best
        is_settled = np.zeros(count, bool)
        is_settled[owners[is_best[rivals]]] = True
        remaining = ~is_settled[owners]
        pixels = pixels[remaining]
        owners = owners[remaining]
    return is_selected[:count]


def _create_fallback_regions(
    atlas: Atlas, gray: np.ndarray, crop_ids: np.ndarray, is_bright: np.ndarray, has_polarity: np.ndarray
) -> Regions:
    """Return one region for each of `crop_ids`, in which MSER found too little: its brighter or its darker pixels."""
    all_points = []
    for index, (left, top, right, bottom) in zip(crop_ids, atlas.inner_boxes[crop_ids].tolist(), strict=True):
        window = gray[top:bottom, left:right]
        mean = window.mean()
        # Characters cover less of a word than its background does.
        is_foreground_bright = is_bright[index] if has_polarity[index] else mean > np.median(window)
        foreground = window > mean if is_foreground_bright else window < mean
        points = np.argwhere(foreground if foreground.any() else ~foreground)[:, ::-1] + (left, top)
        all_points.append(points.astype(np.int32, order="C"))
    return create_regions(all_points, [cv2.boundingRect(points) for points in all_points])


def _find_marks(
    atlas: Atlas,
    regions: AtlasRegions,
    features: Features,
    characters: np.ndarray,
    tight_boxes: np.ndarray,
    is_bright: np.ndarray,
    config: MarkConfig,
) -> np.ndarray:
    """Return the indices of regions that have the characters' color and lie between them and the proposal's ends."""
    ids = regions.crop_ids
    contrast = mean_by_id(ids[characters], features["level_to_outside"][characters], len(tight_boxes))[ids]
    units = atlas.text_heights[ids]
    left, top, right, bottom = regions.boxes.T
    first, upper, last, lower = tight_boxes[ids].T
    start, _, end, _ = atlas.text_boxes[ids].T
    is_dash = features["height"] < np.minimum(config.max_dash_height, features["width"] / config.min_dash_aspect)
    max_differences = np.where(is_dash, config.max_dash_level_difference, config.max_level_difference) * contrast
    return np.flatnonzero(
        (regions.is_bright == is_bright[ids])
        & (abs(features["level_to_outside"] - contrast) < max_differences)
        & ((right <= first + 1) | (left >= last - 1))
        & (right > start)
        & (left < end)
        & (features["min_end_inset"] > -np.where(is_dash, config.max_dash_overshoot, config.max_overshoot))
        & (np.maximum(upper - top, bottom - lower) < config.max_overhang * units)
        & (features["area"] > config.min_area)
    )


def _include_marks(
    regions: AtlasRegions, marks: np.ndarray, boxes: np.ndarray, is_fitted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `boxes` grown to hold the marks, and `is_fitted` without the sides that moved."""
    grown = boxes * _OUTWARDS
    np.maximum.at(grown, regions.crop_ids[marks], regions.boxes[marks] * _OUTWARDS)
    grown *= _OUTWARDS
    return grown, is_fitted & (grown == boxes)


def _summarize_characters(atlas: Atlas, regions: Regions, records: np.ndarray, ids: np.ndarray) -> Features:
    count = len(atlas.proposals)
    strokes = mean_by_id(ids, records["stroke"], count)
    return {
        "text_height": atlas.proposals.heights,
        "character_score_sum": np.bincount(ids, records["score"]),
        "stroke": strokes / atlas.text_heights,
        "stroke_variation": std_by_id(ids, records["stroke"], count) / strokes,
        "character_height_std": std_by_id(ids, regions.boxes[:, 3] - regions.boxes[:, 1], count) / atlas.text_heights,
        "gradient": mean_by_id(ids, records["gradient"], count),
        "contrast": mean_by_id(ids, abs(records["color"] - records["surround"]).sum(axis=1), count),
        "solidity": mean_by_id(ids, records["solidity"], count),
        "color_std": sum(std_by_id(ids, channel, count) for channel in records["color"].T),
        "surround_std": sum(std_by_id(ids, channel, count) for channel in records["surround"].T),
    }
