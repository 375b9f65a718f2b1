"""The published method's line proposals: split from groups of regions, and described for the line classifier."""

from typing import NamedTuple

import numpy as np

from detection.classifier import stack_features
from detection.grouping import accumulate_evidence, compute_cue_labels
from detection.lines import split_lines
from detection.paper.channels import ChannelRegions
from detection.paper.config import ProposalConfig
from detection.tables import group_indices
from detection.types import Trace
from ocrbase.geometry import get_extents

_LAYOUT_COLUMNS = ("width", "height", "top", "bottom", "gap")
_SHAPE_COLUMNS = (
    "score",
    "log_stroke",
    "stroke_variation",
    "aspect",
    "compactness",
    "hole_count",
    "solidity",
    "log_gradient",
    "log_area",
    "gray_contrast",
)
_COLOR_COLUMNS = ("y", "cr", "cb", "surround_y", "surround_cr", "surround_cb")
_REGION_COLUMNS = _SHAPE_COLUMNS + _COLOR_COLUMNS
_MEAN_FEATURES = tuple(f"mean_{name}" for name in _LAYOUT_COLUMNS + _REGION_COLUMNS)
_STD_FEATURES = tuple(f"std_{name}" for name in _LAYOUT_COLUMNS + _REGION_COLUMNS)
LINE_FEATURES = (
    *(f"mean_{name}" for name in _LAYOUT_COLUMNS + _SHAPE_COLUMNS),
    *_STD_FEATURES,
    "region_count",
    "height",
    "aspect",
    "tilt",
    "max_gap",
    "min_gap",
    "length_coverage",
    "fill_ratio",
    "stroke_to_height",
    "score_sum",
    "max_score",
    "min_score",
    "cue_agreement",
    "consensus_agreement",
    "channel",
)


class LineProposal(NamedTuple):
    """A line of regions that some cues, or their consensus, grouped."""

    source: ChannelRegions
    member_indices: np.ndarray
    angle: float
    features: np.ndarray  # (len(LINE_FEATURES),)

    @property
    def regions(self) -> np.ndarray:
        return self.source.regions[self.member_indices]

    @property
    def outlines(self) -> np.ndarray:
        return self.source.regions["outline"][self.member_indices]

    @property
    def boxes(self) -> np.ndarray:
        """The members' extents (n, 4) in the line's frame."""
        return get_extents(self.outlines, self.angle)


def propose_lines(
    source: ChannelRegions, size: tuple[int, int], config: ProposalConfig, trace: Trace | None = None
) -> list[LineProposal]:
    """Return the lines within the consensus groups and within each cue's groups. The regions must have scores."""
    selected = _select_probable_regions(source.regions, config)
    regions = source.regions[selected]
    if not len(regions):
        return []
    cue_labels = compute_cue_labels(regions, size, config.grouping)
    group_ids = accumulate_evidence(cue_labels, config.grouping)
    if trace:
        label_offset = 2 * len(trace.regions)
        trace.regions += list(regions["outline"])
        trace.cue_labels += list(cue_labels + label_offset)
        trace.group_ids += list(group_ids + label_offset)
    outlines = np.ascontiguousarray(regions["outline"])
    groups = {
        group.tobytes(): group
        for labels in (group_ids, *cue_labels.T)
        for group in group_indices(labels)
        if len(group) > 1
    }
    rows = {
        np.sort(group[row.indices]).tobytes(): (group[row.indices], row.angle)
        for group in groups.values()
        for row in split_lines(outlines[group], config.split)
        if len(row.indices) > 1
    }
    grouped = {index for row, _ in rows.values() if len(row) > 2 for index in row.tolist()}
    probable = np.argwhere(regions["score"] > config.min_isolated_probability)
    isolated = [(row, 0.0) for row in probable if row[0] not in grouped]
    columns = _compute_region_columns(regions)
    all_labels = np.column_stack([cue_labels, group_ids])
    return [
        LineProposal(
            source,
            selected[row],
            angle,
            _compute_features(get_extents(outlines[row], angle), angle, columns[row], all_labels[row], source.channel),
        )
        for row, angle in [*rows.values(), *isolated]
    ]


def compute_intersection_areas(outlines: np.ndarray) -> np.ndarray:
    """Return (n, n) for the upright boxes of `outlines` (n, points, 2). The diagonal holds each box's area."""
    low = outlines.min(axis=1)
    high = outlines.max(axis=1)
    return (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(axis=2)


def _select_probable_regions(regions: np.ndarray, config: ProposalConfig) -> np.ndarray:
    """Return the indices of the regions that may be text, without those that repeat a more probable one's box."""
    order = np.argsort(-regions["score"], kind="stable")[: config.max_region_count]
    order = order[regions["score"][order] > config.min_probability]
    intersections = compute_intersection_areas(regions["outline"][order])
    areas = intersections.diagonal()
    is_duplicate = intersections > config.max_overlap * np.maximum.outer(areas, areas)
    return order[~np.tril(is_duplicate, -1).any(axis=1)]


def _compute_region_columns(regions: np.ndarray) -> np.ndarray:
    columns = {
        "score": regions["score"],
        "log_stroke": np.log(regions["stroke"]),
        "stroke_variation": regions["stroke_deviation"] / regions["stroke"],
        "aspect": regions["aspect"],
        "compactness": np.sqrt(regions["area"]) / regions["perimeter"],
        "hole_count": regions["hole_count"],
        "solidity": regions["solidity"],
        "log_gradient": np.log(regions["gradient"] + 1),
        "log_area": np.log(regions["area"]),
        "gray_contrast": abs(regions["color"] - regions["surround"])[:, 0],
        **dict(zip(_COLOR_COLUMNS, [*regions["color"].T, *regions["surround"].T], strict=True)),
    }
    return stack_features(columns, _REGION_COLUMNS)


def _compute_features(
    boxes: np.ndarray, angle: float, columns: np.ndarray, labels: np.ndarray, channel: int
) -> np.ndarray:
    """Describe a line by its members' layout and `columns`, and by how many of their `labels` neighbors share."""
    left, top = boxes[:, :2].min(axis=0)
    right, bottom = boxes[:, 2:].max(axis=0)
    height = bottom - top
    length = right - left
    gaps = np.append(boxes[1:, 0] - boxes[:-1, 2], 0) / height
    agreement = labels[1:] == labels[:-1]
    layout = np.column_stack([(boxes[:, 2:] - boxes[:, :2]) / height, (boxes[:, [1, 3]] - top) / height, gaps])
    table = np.hstack([layout, columns])
    means = table.mean(axis=0)
    features = dict(zip(_MEAN_FEATURES, means, strict=True))
    features |= zip(_STD_FEATURES, np.sqrt(np.square(table - means).mean(axis=0)), strict=True)
    scores = columns[:, _REGION_COLUMNS.index("score")]
    features |= {
        "region_count": len(boxes),
        "height": height,
        "aspect": length / height,
        "tilt": abs(angle),
        "max_gap": gaps.max(),
        "min_gap": gaps.min(),
        "length_coverage": features["mean_width"] * len(boxes) * height / length,
        "fill_ratio": np.exp(columns[:, _REGION_COLUMNS.index("log_area")]).sum() / (height * length),
        "stroke_to_height": np.exp(features["mean_log_stroke"]) / height,
        "score_sum": scores.sum(),
        "max_score": scores.max(),
        "min_score": scores.min(),
        "cue_agreement": agreement.sum() / max(agreement.size, 1),
        "consensus_agreement": agreement[:, -1].sum() / max(len(agreement), 1),
        "channel": channel,
    }
    return np.array([features[name] for name in LINE_FEATURES])
