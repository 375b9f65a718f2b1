"""Fits whole lines of clear print to their MSERs, with no character or word classifier.

On a flat background, every region of the text's polarity within a line is part of it, including signs and punctuation.
"""

from typing import NamedTuple

import cv2
import numpy as np

from detection.guided.atlas import Atlas, create_atlases, trace_boxes
from detection.guided.candidates import (
    Candidates,
    CandidateSet,
    Characters,
    MaskLayer,
    measure_regions,
    scale_to_image,
)
from detection.guided.config import PrintConfig
from detection.guided.prior import PriorMaps
from detection.guided.proposals import Proposals
from detection.regions import OUTLINE_SIZE, Regions
from detection.tables import find_offsets, merge_boxes

_LEVEL_STEP = 4  # gray levels between quantized depths; above MSER's delta, so that a region at any depth is stable
_OUTLINE_CORNERS = np.repeat(np.arange(4), OUTLINE_SIZE // 4)


class _Foreground(NamedTuple):
    depths: np.ndarray  # uint8 (height, width): gray levels from the background towards the text
    contrasts: np.ndarray  # (n,): the depth of each crop's strokes
    noise: np.ndarray  # (n,): the opposite polarity's amplitude, as a fraction of the text's
    flatness: np.ndarray  # (n,)
    page_flatness: np.ndarray  # (n,)


def create_print_candidates(
    rgb: np.ndarray,
    prior: PriorMaps,
    lines: Proposals,
    line_labels: np.ndarray,
    config: PrintConfig,
    is_table: bool = False,
) -> list[CandidateSet]:
    """Return candidates for those of `lines` that are clear print.

    The limits are looser on a page, which needs many flat lines unless `is_table`.
    """
    aspects = lines.lengths / lines.heights
    tolerances = config.thickness_tolerance * prior.cell_size.mean() / lines.heights
    is_single_row = lines.features["kernel_thickness"] < config.max_kernel_thickness + tolerances
    is_single_row |= aspects < config.max_isolated_length
    is_eligible = is_single_row & (~lines.is_curved | (aspects > config.min_curved_length))
    is_probable = is_eligible & (lines.features["mean_kernel_probability"] > config.min_probability)
    if is_probable.sum() >= config.min_peer_lines:
        weights = aspects[is_probable]
        ratios = lines.heights / np.quantile(lines.heights[is_probable], 0.5, weights=weights, method="inverted_cdf")
        is_usual = (ratios > config.usual_height_range[0]) & (ratios < config.usual_height_range[1])
        is_speck = (ratios <= config.usual_height_range[0]) & (aspects < config.min_small_length)
        is_eligible &= is_usual | (is_probable & ~is_speck & (ratios < config.max_height_ratio))
    else:
        is_eligible = is_probable
    atlases = list(create_atlases(rgb, lines.take(is_eligible), config.atlas))
    foregrounds = [_separate_foreground(atlas, config) for atlas in atlases]
    flatness = np.concatenate([[], *(foreground.page_flatness for foreground in foregrounds)])
    flat_aspects = aspects[is_eligible][(flatness > config.min_page_flatness) & is_probable[is_eligible]]
    is_page = (is_table or _is_page(flat_aspects, config)) and flat_aspects.sum() > config.min_page_fraction * aspects[
        is_probable
    ].sum()
    sets = []
    for atlas, foreground in zip(atlases, foregrounds, strict=True):
        is_clear = (foreground.contrasts > config.min_contrast) & (foreground.noise < config.max_page_noise)
        if not is_page:
            is_clear &= (foreground.noise < config.max_noise) & (foreground.flatness > config.min_flatness)
        if is_clear.any():
            regions = _extract_row_regions(atlas, _quantize_depths(atlas, foreground, is_clear, config), config)
            regions = _select_line_regions(atlas, regions, prior, line_labels, config)
            if len(regions):
                sets.append(_create_candidates(atlas, regions, config))
    return sets


def _is_page(line_aspects: np.ndarray, config: PrintConfig) -> bool:
    return len(line_aspects) >= config.min_page_lines and line_aspects.sum() >= config.min_page_length


def _separate_foreground(atlas: Atlas, config: PrintConfig) -> _Foreground:
    gray = cv2.cvtColor(atlas.rgb, cv2.COLOR_RGB2GRAY)
    ids = atlas.column_ids
    count = len(atlas.proposals)
    histograms = np.bincount((ids[::2] * 256 + gray[1::3, ::2]).ravel(), minlength=count * 256).reshape(count, 256)
    cumulative = histograms.cumsum(axis=1)
    crop_medians = (2 * cumulative < cumulative[:, -1:]).sum(axis=1)
    medians = crop_medians[ids]
    _, top, _, bottom = atlas.inner_boxes[0]
    is_text_column = atlas.is_text_column
    dark_peaks = (medians - gray[top:bottom].min(axis=0)).clip(0) * is_text_column
    bright_peaks = (gray[top:bottom].max(axis=0) - medians).clip(0) * is_text_column
    dark_energy, bright_energy = (np.bincount(ids, peaks**2) + 1 for peaks in (dark_peaks, bright_peaks))
    is_bright = (bright_energy > dark_energy)[ids]
    energy = np.maximum(dark_energy, bright_energy)
    contrasts = np.bincount(ids, np.where(is_bright, bright_peaks, dark_peaks) ** 3) / energy
    inversion = is_bright.view(np.uint8) * np.uint8(255)
    gray ^= inversion
    # A column with no pixel at the median is in shadow, or is a vertical rule.
    backgrounds = np.minimum(gray.max(axis=0), medians.astype(np.uint8) ^ inversion)
    depths = np.maximum(gray, backgrounds) - gray
    noise = np.sqrt(np.minimum(dark_energy, bright_energy) / energy)
    deviations = abs(np.arange(256) - crop_medians[:, None])
    flatness, page_flatness = (
        (histograms * (deviations <= tolerance)).sum(axis=1) / cumulative[:, -1]
        for tolerance in (0, config.page_tolerance * contrasts[:, None])
    )
    return _Foreground(depths, contrasts, noise, flatness, page_flatness)


def _quantize_depths(atlas: Atlas, foreground: _Foreground, is_clear: np.ndarray, config: PrintConfig) -> np.ndarray:
    """Return uint8 (height, width): the clear crops' text, dark on 255 in a few levels, without horizontal rules."""
    counts = np.zeros_like(foreground.depths)
    for level in config.levels:
        thresholds = np.where(is_clear, level * foreground.contrasts, 255).astype(np.uint8)
        counts += foreground.depths > thresholds[atlas.column_ids]
    unit = atlas.text_heights[0]
    top, bottom = (round(atlas.text_boxes[0, 1] + fraction * unit) for fraction in config.rule_band)
    kernel = np.ones((1, round(config.min_rule_length * unit) | 1), np.uint8)
    for rows in counts[:top], counts[bottom:]:
        rows[:] = cv2.morphologyEx(rows, cv2.MORPH_TOPHAT, kernel)
    return 255 - counts * np.uint8(_LEVEL_STEP)


def _extract_row_regions(atlas: Atlas, gray: np.ndarray, config: PrintConfig) -> Regions:
    """Return the regions that belong to their crop's row, from left to right, and the largest first."""
    regions = atlas.extract_regions(gray, config.atlas)
    unit = atlas.text_heights[0]
    top, bottom = (regions.boxes[:, 1::2].T - atlas.text_boxes[0, 1]) / unit
    is_clipped = (regions.boxes[:, 1] <= 1) | (regions.boxes[:, 3] >= len(gray) - 1)
    centers = (top + bottom) / 2
    # Where a character touches the next row, the regions nested in it usually do not.
    is_in_row = ~is_clipped & (centers > config.center_band[0]) & (centers < config.center_band[1])
    is_character = (top < config.middle_band[0]) & (bottom > config.middle_band[1])
    middle_columns = regions.boxes[:, ::2].sum(axis=1) // 2
    is_in_row |= is_character & atlas.is_text_column[middle_columns]
    is_in_row &= bottom - top < config.max_region_height
    # Flat regions below the text are underscores, unless one has a character above it: then they are a broken rule.
    widths, heights = (regions.boxes[:, 2:] - regions.boxes[:, :2]).T
    is_flat = widths > np.maximum(config.min_underscore_aspect * heights, config.min_underscore_width * unit)
    is_in_row &= ~is_flat | ((centers > 0) & (centers < config.rule_band[1]))
    is_low = is_flat & (centers >= config.rule_band[1]) & (centers < config.max_underscore_center)
    is_covered = atlas.find_covered_columns(*regions.boxes[is_in_row, ::2].T)
    ids = atlas.get_crop_ids(regions)
    has_rule = np.bincount(ids, is_low & is_covered[middle_columns] & ~is_clipped) > 0
    is_in_row |= is_low & ~is_clipped & ~has_rule[ids]
    _, min_y, _, max_y = atlas.inner_boxes[0]
    regions.boxes[is_clipped, 1::2] = regions.boxes[is_clipped, 1::2].clip(min_y, max_y)
    regions = regions.take(is_in_row)
    return regions.take(np.lexsort((-regions.areas, regions.boxes[:, 0])))


def _find_run_starts(boxes: np.ndarray, ids: np.ndarray, max_gap: float) -> np.ndarray:
    """Return bool (n,): whether each box, sorted by left edge, begins a crop or follows a gap above `max_gap`."""
    is_start = np.diff(ids, prepend=-1) > 0
    is_start[1:] |= boxes[1:, 0] - np.maximum.accumulate(boxes[:-1, 2]) > max_gap
    return is_start


def _select_line_regions(
    atlas: Atlas, regions: Regions, prior: PriorMaps, line_labels: np.ndarray, config: PrintConfig
) -> Regions:
    """Return the regions within a proposal or attached to its ends, for the proposals that they explain."""
    unit = atlas.text_heights[0]
    ids = atlas.get_crop_ids(regions)
    left, right = regions.boxes[:, ::2].T
    centers = (left + right) / 2
    is_inside = (centers > atlas.text_boxes[ids, 0]) & (centers < atlas.text_boxes[ids, 2])
    outside = np.flatnonzero(~is_inside)
    points = np.column_stack([centers[outside], np.full(len(outside), len(atlas.rgb) / 2)])
    labels = line_labels[prior.find_cells(atlas.map_to_image(ids[outside], points[:, None])[:, 0])]
    # A run that continues to the crop's end or onto another kernel is a leader, a rule or another line.
    end_distances = np.minimum(left - atlas.crop_boxes[ids, 0], atlas.crop_boxes[ids, 2] - right)
    is_on_other_kernel = np.zeros(len(regions), bool)
    is_on_other_kernel[outside] = (labels > 0) & (labels != atlas.proposals.line_ids[ids[outside]])
    is_right_side = centers > atlas.text_boxes[ids, ::2].mean(axis=1)
    is_selected = is_inside.copy()
    for gap in config.max_character_gap * unit, config.max_mark_gap * unit:
        is_foreign = is_on_other_kernel | (end_distances < gap)
        run_ids = _find_run_starts(regions.boxes, ids, gap).cumsum()
        side_ids = 2 * run_ids + is_right_side
        is_selected |= (np.bincount(run_ids, is_inside) > 0)[run_ids] & (np.bincount(side_ids, is_foreign) == 0)[
            side_ids
        ]
    regions = regions.take(is_selected)

    ids = atlas.get_crop_ids(regions)
    first = np.full(len(atlas.proposals), np.inf)
    last = np.zeros(len(atlas.proposals))
    np.minimum.at(first, ids, regions.boxes[:, 0].astype(float))
    np.maximum.at(last, ids, regions.boxes[:, 2].astype(float))
    end_gaps = np.maximum(first - atlas.text_boxes[:, 0], atlas.text_boxes[:, 2] - last) / unit
    coverage = atlas.measure_coverage(regions.boxes, config.max_mark_gap / 2)
    # A line needs a tall region, or it is a dashed rule. Only an isolated mark may be flat.
    widths, heights = (regions.boxes[:, 2:] - regions.boxes[:, :2]).T
    is_isolated = atlas.proposals.lengths < config.max_isolated_length * atlas.proposals.heights
    is_large = np.maximum(heights, widths * is_isolated[ids]) > config.min_line_size * unit
    has_large = np.bincount(ids[is_large], minlength=len(coverage)) > 0
    return regions.take(((end_gaps < config.max_end_gap) & (coverage > config.min_coverage) & has_large)[ids])


def _create_candidates(atlas: Atlas, regions: Regions, config: PrintConfig) -> CandidateSet:
    crop_ids, ids = np.unique(atlas.get_crop_ids(regions), return_inverse=True)
    count = len(crop_ids)
    # Regions that share columns are one character: nested regions, accents and the parts of a colon.
    starts = np.flatnonzero(_find_run_starts(regions.boxes, ids, -1))
    boxes = merge_boxes(regions.boxes, starts)
    corners = atlas.map_to_image(crop_ids[ids[starts]], trace_boxes(boxes, 2))
    characters = Characters(ids[starts], boxes, corners[:, _OUTLINE_CORNERS])
    # Each line is grouped by one typical character: the median by area.
    offsets = find_offsets(characters.candidate_ids, count)
    typical = starts[np.lexsort((regions.areas[starts], characters.candidate_ids))[(offsets[:-1] + offsets[1:]) // 2]]
    records = measure_regions(atlas, regions.take(typical))
    records["score"] = 1
    scale_to_image(atlas, records, crop_ids)
    proposals = atlas.proposals.take(crop_ids)
    features = proposals.features
    probabilities = np.maximum(features["mean_kernel_probability"], features["text_probability"] - config.text_penalty)
    candidates = Candidates(
        **vars(proposals),
        text_boxes=atlas.text_boxes[crop_ids],
        boxes=merge_boxes(boxes, offsets[:-1]).astype(float),
        is_fitted=np.ones((count, 4), bool),
        has_regions=np.ones(count, bool),
        is_print=np.ones(count, bool),
        coverage=np.ones(count),
        character_scores=np.ones(count),
        logits=config.logit_bias + config.logit_slope * (probabilities - 0.5),
    )
    return CandidateSet(candidates, characters, records, np.arange(count), [MaskLayer(atlas, regions, ids)])
