"""Perceptual grouping: each cue proposes meaningful groups, and evidence accumulation finds their consensus."""

import numpy as np

from detection.clustering import (
    MAX_PROBABILITY,
    label_maximal_groups,
    label_meaningful_groups,
    link_average,
    log_binomial_tail,
)
from detection.config import GroupingConfig
from detection.regions import get_bounding_boxes
from detection.tables import group_indices

CUES = [
    "gray",
    "surround-gray",
    "top",
    "bottom",
    "size",
    "stroke",
    "area",
    "box-area",
    "gradient",
    "color",
    "surround-color",
]


def compute_cue_labels(regions: np.ndarray, size: tuple[int, ...], config: GroupingConfig) -> np.ndarray:
    """Return int (n, len(CUES)): the maximal meaningful group of each REGION_DTYPE record (n,) in each cue's space.

    A space joins the cue to the position in an image of `size` (width, height). Regions that are all text have no
    clutter to stand out from, so most cues would make one group of them, and the position would separate a table's
    columns: `config.min_cue_range` is for those.
    """
    width, height = size
    left, top, right, bottom = get_bounding_boxes(regions["outline"]).T

    def scale_length(lengths: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(lengths, 1)) / np.log(max(width, height, 2))

    color = regions["color"] / 255
    surround = regions["surround"] / 255
    cues = [
        color[:, 0],
        surround[:, 0],
        top / height,
        bottom / height,
        scale_length(np.maximum(right - left, bottom - top)),
        scale_length(regions["stroke"]),
        scale_length(np.sqrt(regions["area"])),
        scale_length(np.sqrt((right - left) * (bottom - top))),
        regions["gradient"] / 255,
        color,
        surround,
    ]
    if config.min_cue_range is None:
        positions = np.column_stack([(left + right) / 2 / width, (top + bottom) / 2 / height])
        spaces = [np.column_stack([positions, cue]) for cue in cues]
    else:
        spaces = [_rescale_range(np.column_stack([cue]), config.min_cue_range, config.min_side) for cue in cues]
    return label_meaningful_groups(spaces, config.min_side)


def _rescale_range(values: np.ndarray, min_range: float, min_side: float) -> np.ndarray:
    """Also drops the dimensions in which all regions agree, which would make their union the most meaningful group."""
    values = (values - values.min(axis=0)) / np.maximum(np.ptp(values, axis=0), min_range)
    ranges = values.max(axis=0)
    return values[:, ranges >= min(min_side, ranges.max())]


def accumulate_evidence(
    cue_labels: np.ndarray, config: GroupingConfig, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return group ids, int (n,), by average linkage on the fraction of `cue_labels` (n, cues) that differ.

    `weights` (cues,) are integers with a sum below 256.
    """
    group_ids = np.arange(len(cue_labels))
    for partition in _partition_regions(cue_labels, group_ids.copy(), 0, config.max_partition_size):
        if len(partition) > config.max_partition_size:  # All cues agree on these.
            group_ids[partition] = partition[0]
        elif len(partition) > 1:
            merges, heights, sizes = link_average(_compute_distances(cue_labels[partition], weights))
            if config.max_distance is None:
                probabilities = (heights**2).clip(config.min_merge_probability, MAX_PROBABILITY)
                scores = log_binomial_tail(len(cue_labels), sizes, probabilities)
            else:
                scores = np.where(heights <= config.max_distance + 1e-6, -sizes, np.inf)
            labels = label_maximal_groups(merges, scores, len(partition))
            _, first_indices, inverse = np.unique(labels, return_index=True, return_inverse=True)
            group_ids[partition] = partition[first_indices[inverse]]
    return group_ids


def _compute_distances(cue_labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    weights = np.ones(cue_labels.shape[1], int) if weights is None else weights
    differences = np.zeros((len(cue_labels),) * 2, np.uint8)
    for labels, weight in zip(cue_labels.T.astype(np.int32), weights.tolist(), strict=True):
        differences += (labels[:, None] != labels).view(np.uint8) * weight
    return differences / np.float32(weights.sum())


def _partition_regions(cue_labels: np.ndarray, indices: np.ndarray, depth: int, max_size: int) -> list[np.ndarray]:
    """Split `indices` into sets of at most `max_size`, by one cue's labels after another, the last cue first."""
    if len(indices) <= max_size or depth == cue_labels.shape[1]:
        return [indices]
    partitions: list[np.ndarray] = []
    for group in group_indices(cue_labels[indices, -1 - depth]):
        for partition in _partition_regions(cue_labels, indices[group], depth + 1, max_size):
            if partitions and len(partitions[-1]) + len(partition) <= max_size // 4:
                partition = np.concatenate([partitions.pop(), partition])
            partitions.append(partition)
    return partitions
