"""The MSERs of an atlas of word proposals, and their features for the character classifier."""

from dataclasses import dataclass

import cv2
import numpy as np

from detection.classifier import Features
from detection.guided.atlas import Atlas
from detection.guided.config import CharacterConfig
from detection.regions import Regions
from ocrbase.color import maximize_contrast

_STROKE_KERNEL = np.ones((7, 7), np.uint8)  # wider than a character's stroke in the atlas
_OUTSIDE_ROW = 0.7  # where the background is sampled, as a fraction of the margin from the crop's edge
_MIN_CHARACTER_HEIGHT = 0.45  # of a region that counts towards its polarity's lead, in text heights
_MAX_CHARACTER_OVERHANG = 0.25
CHARACTER_FEATURES = (
    "width",
    "height",
    "min_end_inset",
    "min_side_inset",
    "max_side_inset",
    "top_inset",
    "far_edge_inset",
    "area",
    "fill_ratio",
    "stability",
    "level_to_inside",
    "level_to_outside",
    "threshold_to_inside",
    "threshold_to_outside",
    "level_to_threshold",
    "inside_to_outside",
    "polarity_lead",
    "gradient",
    "stroke_response",
)


@dataclass(frozen=True)
class AtlasRegions(Regions):
    crop_ids: np.ndarray
    is_bright: np.ndarray


def convert_atlas_to_gray(atlas: Atlas) -> np.ndarray:
    """Return uint8 (height, width): each crop in the mix of colors that has the most contrast within its proposal."""
    gray = np.empty(atlas.rgb.shape[:2], np.uint8)
    for (start, _, end, _), (left, top, right, bottom) in zip(atlas.crop_boxes, atlas.inner_boxes, strict=True):
        gray[:, start:end] = maximize_contrast(atlas.rgb[:, start:end], atlas.rgb[top:bottom:2, left:right:2])
    return gray


def extract_both_polarities(atlas: Atlas, gray: np.ndarray, config: CharacterConfig) -> AtlasRegions:
    """Return the dark and the bright MSERs, without those shaped like a sign's frame."""
    dark, bright = (atlas.extract_regions(image, config.atlas) for image in (gray, 255 - gray))
    regions = Regions.concatenate([dark, bright])
    crop_ids = atlas.get_crop_ids(regions)
    widths, heights = (regions.boxes[:, 2:] - regions.boxes[:, :2]).T
    units = atlas.text_heights[crop_ids]
    is_frame = (regions.areas < config.max_frame_fill * widths * heights) | (heights < config.max_frame_height * units)
    is_frame &= widths > config.min_frame_width * units
    is_bright = np.arange(len(regions)) >= len(dark)
    return AtlasRegions(**vars(regions), crop_ids=crop_ids, is_bright=is_bright).take(~is_frame)


def compute_character_features(atlas: Atlas, gray: np.ndarray, regions: AtlasRegions) -> Features:
    """Return CHARACTER_FEATURES: each region's position, shape and contrast. Levels are signed so that text is high."""
    indices, starts = atlas.flatten_regions(regions)
    ids = regions.crop_ids
    signs = np.where(regions.is_bright, 1, -1)

    def average(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts, dtype=np.int32) / regions.areas

    def average_morphology(operation: int, kernel: np.ndarray | None) -> np.ndarray:
        return average(cv2.morphologyEx(gray, operation, kernel).take(indices))

    pixels = gray.take(indices)
    levels = average(pixels)
    thresholds = np.where(regions.is_bright, np.minimum.reduceat(pixels, starts), np.maximum.reduceat(pixels, starts))
    inside, outside = (means[ids] for means in _measure_crop_levels(atlas, gray))
    units = atlas.text_heights[ids]
    widths, heights = (regions.boxes[:, 2:] - regions.boxes[:, :2]).T / units
    left, top, right, bottom = ((regions.boxes - atlas.text_boxes[ids]) * (1, 1, -1, -1)).T / units
    support = widths * (heights > _MIN_CHARACTER_HEIGHT) * (np.minimum(top, bottom) > -_MAX_CHARACTER_OVERHANG)
    leads = np.bincount(ids, support * signs) / (np.bincount(ids, support) + 0.1)
    return {
        "width": widths,
        "height": heights,
        "min_end_inset": np.minimum(left, right),
        "min_side_inset": np.minimum(top, bottom),
        "max_side_inset": np.maximum(top, bottom),
        "top_inset": top,
        "far_edge_inset": np.minimum(left, right) + widths,
        "area": regions.areas / units**2,
        "fill_ratio": regions.areas / (widths * heights * units**2),
        "stability": regions.stability,
        "level_to_inside": signs * (levels - inside),
        "level_to_outside": signs * (levels - outside),
        "threshold_to_inside": signs * (thresholds - inside),
        "threshold_to_outside": signs * (thresholds - outside),
        "level_to_threshold": signs * (levels - thresholds),
        "inside_to_outside": signs * (inside - outside),
        "polarity_lead": signs * leads[ids],
        "gradient": average_morphology(cv2.MORPH_GRADIENT, None),
        "stroke_response": np.where(
            regions.is_bright,
            average_morphology(cv2.MORPH_TOPHAT, _STROKE_KERNEL),
            average_morphology(cv2.MORPH_BLACKHAT, _STROKE_KERNEL),
        ),
    }


def _measure_crop_levels(atlas: Atlas, gray: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each crop's mean level within its proposal, and in a row above and a row below it."""
    integral = cv2.integral(gray, sdepth=cv2.CV_64F)

    def average_boxes(left: np.ndarray, top: np.ndarray, right: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        sums = integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
        return sums / ((right - left) * (bottom - top))

    starts, _, ends, row_counts = atlas.crop_boxes.T
    rows = (atlas.text_boxes[:, 1] * _OUTSIDE_ROW).astype(int)
    above, below = (average_boxes(starts, row, ends, row + 1) for row in (rows, row_counts - 1 - rows))
    return average_boxes(*atlas.inner_boxes.T), (above + below) / 2
