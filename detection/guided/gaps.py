"""Cuts the lines at every gap that may be a space, and describes those gaps for the gap classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detection.classifier import Features
from detection.guided.candidates import Candidates, CandidateSet
from detection.guided.config import WordConfig
from detection.guided.maps import HEIGHT, LINE, TEXT, WORD
from detection.guided.prior import PriorMaps
from detection.lines import Row
from detection.tables import Table, merge_boxes, quantile_by_id

_MIN_SPACING = -0.05  # in text heights; characters that overlap more have no spacing
_GAP_OFFSET = 0.05  # keeps ratios of gaps finite
_UPPER_QUANTILE = 0.8
_GAP_SAMPLES = np.linspace(0, 1, 5)
_KERNEL_PROBABILITY = 0.5  # above which a word kernel of a line of print continues across a gap
GAP_FEATURES = (
    "gap",
    "gap_minus_median",
    "gap_to_median",
    "gap_minus_upper",
    "gap_to_max",
    "min_text_probability",
    "min_word_probability",
    "min_line_probability",
    "text_height",
    "is_same_kernel",
    "height_ratio",
    "min_aspect",
    "max_aspect",
    "min_coverage",
    "baseline_shift",
    "median_aspect",
)


@dataclass(frozen=True)
class Segments(Table):
    """Runs of one candidate's characters between gaps that may be spaces. Sorted by row, and then along it."""

    row_ids: np.ndarray
    angles: np.ndarray  # the row's
    candidate_ids: np.ndarray
    starts: np.ndarray  # indices of characters
    ends: np.ndarray
    boxes: np.ndarray  # (n, 4) in the row's frame, in the image's pixels
    spacings: np.ndarray  # (n, 2): median and upper quantile of the row's gaps between characters, or NaN

    @property
    def gap_indices(self) -> np.ndarray:
        """The segments that another follows in the same row."""
        return np.flatnonzero(self.row_ids[:-1] == self.row_ids[1:])


def _accumulate_maximum(values: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    """Return the running maximum of `values` (n,), restarted for each id."""
    offsets = sorted_ids * (np.ptp(values) + 1)
    return np.maximum.accumulate(values + offsets) - offsets


def split_segments(found: CandidateSet, rows: Sequence[Row], config: WordConfig) -> Segments:
    """Return the segments of `rows`, of which there is at least one."""
    candidates = found.candidates
    characters = found.characters
    count = len(candidates)
    members = np.concatenate([row.indices for row in rows])
    row_ids = np.full(count, -1)
    row_ids[members] = np.repeat(np.arange(len(rows)), [len(row.indices) for row in rows])
    positions = np.zeros(count, int)
    positions[members] = np.arange(len(members))
    angles = np.array([row.angle for row in rows])[row_ids]

    ids = characters.candidate_ids
    is_first = np.diff(ids, prepend=-1) > 0
    gaps = characters.boxes[:, 0] - np.roll(_accumulate_maximum(characters.boxes[:, 2], ids), 1)
    gaps = gaps / (candidates.boxes[:, 3] - candidates.boxes[:, 1])[ids]
    medians = np.where(np.bincount(ids) > 3, quantile_by_id(ids[~is_first], gaps[~is_first], count, 0.5), 0)
    min_gaps = np.maximum(
        config.gap_offset + config.median_gap_weight * medians,
        np.where(candidates.is_print, config.min_print_gap, config.min_gap),
    )
    starts = np.flatnonzero(is_first | (gaps > min_gaps[ids]))
    is_spacing = ~is_first & (gaps > _MIN_SPACING) & (row_ids[ids] >= 0)
    spacings = np.column_stack(
        [quantile_by_id(row_ids[ids[is_spacing]], gaps[is_spacing], len(rows), q) for q in (0.5, _UPPER_QUANTILE)]
    )

    points = (characters.outlines.view(complex)[..., 0] * np.exp(-1j * angles)[ids, None]).ravel()
    boxes = merge_boxes(np.column_stack([points.real, points.imag] * 2), starts * characters.outlines.shape[1])
    ids = ids[starts]
    segments = Segments(
        row_ids[ids], angles[ids], ids, starts, np.append(starts[1:], len(gaps)), boxes, spacings[row_ids[ids]]
    )
    # Lines of print may overlap, so their segments are sorted by position. Others may curve, and keep their order.
    has_print = (np.bincount(row_ids[members], candidates.is_print[members]) > 0)[segments.row_ids]
    within = np.where(np.cos(candidates.angles - angles)[ids] < 0, -starts, starts)
    order = np.lexsort((within, np.where(has_print, boxes[:, 0], positions[ids]), segments.row_ids))
    return segments.take(order[segments.row_ids[order] >= 0])


def find_cell_starts(segments: Segments, candidates: Candidates, config: WordConfig) -> np.ndarray:
    """Return bool (n,): the segments that begin a row, or follow a gap in print that separates two cells."""
    before = segments.gap_indices
    ids = segments.candidate_ids
    row_ids = segments.row_ids[before]
    gaps = segments.boxes[before + 1, 0] - _accumulate_maximum(segments.boxes[:, 2], segments.row_ids)[before]
    gaps /= candidates.heights[ids[before]]
    # Justified and letter-spaced lines have many wide gaps.
    is_space = gaps > config.min_space_gap
    row_count = segments.row_ids[-1] + 1
    medians = quantile_by_id(row_ids[is_space], gaps[is_space], row_count, 0.5)
    medians[np.bincount(row_ids[is_space], minlength=row_count) < config.min_spaced_gaps] = 0
    is_start = np.ones(len(segments), bool)
    is_start[before + 1] = gaps > np.maximum(config.min_cell_gap, config.cell_gap_ratio * medians[row_ids])
    is_start[before + 1] &= candidates.is_print[ids[before]] & candidates.is_print[ids[before + 1]]
    return is_start


def compute_gap_features(segments: Segments, candidates: Candidates, prior: PriorMaps, config: WordConfig) -> Features:
    """Return GAP_FEATURES for the gap after each of `segments.gap_indices`."""
    before = segments.gap_indices
    after = before + 1
    row_ids = segments.row_ids[before]
    row_count = segments.row_ids[-1] + 1
    ids = segments.candidate_ids
    left, top, right, bottom = segments.boxes.T
    is_print = candidates.is_print[ids]
    right = np.where(is_print, _accumulate_maximum(right, segments.row_ids), right)
    heights = np.maximum(bottom - top, 1e-3 + is_print * config.min_print_segment_height * candidates.heights[ids])
    aspects = (segments.boxes[:, 2] - left) / heights
    max_heights = np.maximum(heights[before], heights[after])
    gaps = (left[after] - right[before]) / max_heights
    fallbacks = np.column_stack([quantile_by_id(row_ids, gaps, row_count, q) for q in (0.5, _UPPER_QUANTILE)])
    medians, uppers = np.where(np.isnan(segments.spacings[before]), fallbacks[row_ids], segments.spacings[before]).T
    max_gaps = np.zeros(row_count)
    np.maximum.at(max_gaps, row_ids, abs(gaps))
    xs = right[before, None] + _GAP_SAMPLES * (left[after] - right[before])[:, None]
    ys = (top[before] + bottom[before] + top[after] + bottom[after])[:, None] / 4
    points = (xs + 1j * ys) * np.exp(1j * segments.angles[before, None])
    rows, columns = prior.find_cells(points[..., None].view(float))
    minima = prior.maps[:HEIGHT, rows, columns].min(axis=2)
    return {
        "gap": gaps,
        "gap_minus_median": gaps - medians,
        "gap_to_median": gaps / (medians.clip(0) + _GAP_OFFSET),
        "gap_minus_upper": gaps - uppers,
        "gap_to_max": gaps / (max_gaps[row_ids] + _GAP_OFFSET),
        "min_text_probability": minima[TEXT],
        "min_word_probability": minima[WORD],
        "min_line_probability": minima[LINE],
        "text_height": max_heights,
        "is_same_kernel": (ids[before] == ids[after]) & (~is_print[before] | (minima[WORD] > _KERNEL_PROBABILITY)),
        "height_ratio": np.minimum(heights[before], heights[after]) / max_heights,
        "min_aspect": np.minimum(aspects[before], aspects[after]),
        "max_aspect": np.maximum(aspects[before], aspects[after]),
        "min_coverage": np.minimum(candidates.coverage[ids[before]], candidates.coverage[ids[after]]),
        "baseline_shift": abs(bottom[before] - bottom[after]) / max_heights,
        "median_aspect": quantile_by_id(segments.row_ids, aspects, row_count, 0.5)[row_ids],
    }
