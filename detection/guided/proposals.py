"""Turns the prior's kernels into polygons that say where to look for characters."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from detection.guided.config import ProposalConfig
from detection.guided.maps import COS, HEIGHT, KERNEL_INSET, LINE, SIN, TEXT, WORD
from detection.guided.prior import PriorMaps
from detection.tables import Table, mean_by_id, std_by_id
from ocrbase.geometry import interpolate_edges, normalize_angle

EDGE_POINTS = 8
_QUAD_INDICES = [0, EDGE_POINTS - 1, EDGE_POINTS, -1]
_EDGE_FRACTIONS = np.linspace(0, 1, EDGE_POINTS)
PROPOSAL_FEATURES = (
    "mean_kernel_probability",
    "max_kernel_probability",
    "text_probability",
    "line_probability",
    "kernel_aspect",
    "kernel_fill",
    "kernel_thickness",
    "direction_confidence",
    "log_height_std",
    "tilt",
    "edge_point_count",
)
_FEATURE_DTYPE = np.dtype([(name, float) for name in PROPOSAL_FEATURES])


@dataclass(frozen=True)
class Proposals(Table):
    """Words or whole lines, in the image's pixels."""

    polygons: np.ndarray  # (n, 2 * EDGE_POINTS, 2), with evenly spaced points
    is_curved: np.ndarray
    angles: np.ndarray
    lengths: np.ndarray
    heights: np.ndarray
    line_ids: np.ndarray  # the label of the line kernel that it lies on
    features: np.ndarray  # (n,) records of PROPOSAL_FEATURES

    def get_polygon(self, index: int) -> np.ndarray:
        """Return one polygon, as a quad unless it is curved."""
        return self.polygons[index] if self.is_curved[index] else self.polygons[index, _QUAD_INDICES]


_EMPTY_PROPOSALS = Proposals(
    polygons=np.zeros((0, 2 * EDGE_POINTS, 2)),
    is_curved=np.zeros(0, bool),
    angles=np.zeros(0),
    lengths=np.zeros(0),
    heights=np.zeros(0),
    line_ids=np.zeros(0, np.int32),
    features=np.zeros(0, _FEATURE_DTYPE),
)


class _Cells(NamedTuple):
    """The cells of all kernels, sorted by kernel."""

    indices: np.ndarray  # into the flattened grid
    kernel_ids: np.ndarray
    starts: np.ndarray  # of each kernel
    probabilities: np.ndarray


def label_line_kernels(prior: PriorMaps, config: ProposalConfig) -> np.ndarray:
    """Return int32 (rows, columns): a label above 0 for each line kernel, which includes its word kernels."""
    return _label_components((prior.maps[WORD] > config.word_threshold) | (prior.maps[LINE] > config.line_threshold))


def propose_words(prior: PriorMaps, line_labels: np.ndarray, config: ProposalConfig) -> Proposals:
    """Return a proposal for each word kernel on a nonzero cell of `line_labels`."""
    labels = _label_components((prior.maps[WORD] > config.word_threshold) & (line_labels > 0))
    cells = _collect_cells(labels, prior.maps[WORD], config.min_peak_probability, config.min_word_cells)
    return _fit_proposals(prior, cells, line_labels, config.word_threshold, config, align_directions=False)


def propose_lines(prior: PriorMaps, line_labels: np.ndarray, config: ProposalConfig) -> Proposals:
    """Return a proposal for each line kernel, and for each weak kernel that touches none, with a label of its own."""
    probabilities = np.maximum(prior.maps[WORD], prior.maps[LINE])
    weak_labels = _label_components(probabilities > config.weak_threshold)
    new_labels = np.arange(weak_labels.max() + 1, dtype=np.int32) + line_labels.max()
    new_labels[0] = 0
    new_labels[weak_labels[line_labels > 0]] = 0
    labels = line_labels + new_labels[weak_labels]
    cells = _collect_cells(labels, probabilities, config.min_weak_peak_probability, 1)
    return _fit_proposals(prior, cells, labels, config.weak_threshold, config, align_directions=True)


def _label_components(mask: np.ndarray) -> np.ndarray:
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]


def _collect_cells(labels: np.ndarray, probabilities: np.ndarray, min_peak: float, min_cells: int) -> _Cells:
    """Return the kernels that have at least `min_cells` cells, one of them above `min_peak`."""
    indices = np.flatnonzero(labels > 0)
    cell_labels = labels.take(indices)
    has_peak = np.bincount(cell_labels, probabilities.take(indices) > min_peak) > 0
    indices = indices[(has_peak & (np.bincount(cell_labels) >= min_cells))[cell_labels]]
    indices = indices[labels.take(indices).argsort(kind="stable")]
    is_start = np.diff(labels.take(indices), prepend=0) > 0
    return _Cells(indices, is_start.cumsum() - 1, np.flatnonzero(is_start), probabilities.take(indices).astype(float))


def _fit_proposals(
    prior: PriorMaps,
    cells: _Cells,
    line_labels: np.ndarray,
    threshold: float,
    config: ProposalConfig,
    align_directions: bool,
) -> Proposals:
    """Points are complex numbers here, and lengths are in cells until the end."""
    ids = cells.kernel_ids
    count = len(cells.starts)
    if not count:
        return _EMPTY_PROPOSALS
    values = prior.maps.reshape(len(prior.maps), -1).take(cells.indices, axis=1)
    weights = cells.probabilities - threshold + config.weight_offset
    weights /= np.add.reduceat(weights, cells.starts)[ids]

    def average(columns: np.ndarray) -> np.ndarray:
        return np.add.reduceat(columns * weights, cells.starts, axis=-1)

    rows, columns = np.divmod(cells.indices, prior.maps.shape[2])
    points = columns + 0.5 + 1j * (rows + 0.5)
    centers = average(points)
    points -= centers[ids]
    means = average(values)
    heights = np.exp(means[HEIGHT])
    # A long kernel shows its own direction best; a short one has only the network's prediction.
    moments = average(points * points) / heights**2
    directions = config.moment_weight * moments + means[COS] + 1j * means[SIN]
    if align_directions:
        directions = _align_directions(directions, np.sqrt(12 * abs(moments)), config)
    angles = normalize_angle(np.angle(directions) / 2)
    points *= np.exp(-1j * angles)[ids]
    along = points.real
    starts = np.minimum.reduceat(along, cells.starts) - 0.5
    lengths = np.maximum.reduceat(along, cells.starts) + 0.5 - starts
    steps = starts[:, None] + lengths[:, None] * _EDGE_FRACTIONS

    # The center line is a least-squares polynomial of degree 2, or of degree 3 for a long kernel.
    powers = np.vander(along / lengths[ids], 7, increasing=True).T
    normal_matrices = average(powers).T[:, np.add.outer(range(4), range(4))] + 1e-9 * np.eye(4)
    normal_matrices[lengths <= config.min_cubic_length * heights, 3, 3] = 1e9
    coefficients = np.linalg.solve(normal_matrices, average(powers[:4] * points.imag).T[..., None])[..., 0]
    rises = np.polynomial.polynomial.polyval(steps / lengths[:, None], coefficients.T[..., None], tensor=False)
    is_curved = lengths > np.maximum(config.min_quadratic_length * heights, config.min_curve_cells)
    is_curved &= np.ptp(rises, axis=1) > config.min_curve_rise * heights
    coefficients *= is_curved[:, None]
    residuals = points.imag - np.einsum("ij,ji->j", powers[:4], coefficients[ids])
    spines = steps + 1j * rises * is_curved[:, None]
    tangents = np.gradient(spines, axis=1, edge_order=2)
    tangents /= abs(tangents)

    # Under perspective, the log height changes linearly along the text.
    slopes = average(along * values[HEIGHT]) / (average(along**2) + heights**2 / 4)
    max_slopes = config.max_log_height_change / lengths
    radii = heights[:, None] / 2 * np.exp(slopes.clip(-max_slopes, max_slopes)[:, None] * steps)
    insets = np.minimum(KERNEL_INSET * heights, config.max_inset_ratio * lengths)
    spines[:, 0] -= insets * tangents[:, 0]
    spines[:, -1] += insets * tangents[:, -1]
    edges = spines[:, None] + np.array([[-1j], [1j]]) * (radii * tangents)[:, None]
    edges[~is_curved] = (edges[..., :1] + (edges[..., -1:] - edges[..., :1]) * _EDGE_FRACTIONS)[~is_curved]
    edges = edges * np.exp(1j * angles)[:, None, None] + centers[:, None, None]
    edges = edges.real * prior.cell_size[0] + 1j * edges.imag * prior.cell_size[1]
    polygons = np.hstack([edges[:, 0], edges[:, 1, ::-1]])[..., None].view(float)
    for index in np.flatnonzero(is_curved):
        top, bottom = interpolate_edges(polygons[index], _EDGE_FRACTIONS)
        polygons[index] = np.concatenate([top, bottom[::-1]])
    features = {
        "mean_kernel_probability": mean_by_id(ids, cells.probabilities, count),
        "max_kernel_probability": np.maximum.reduceat(cells.probabilities, cells.starts),
        "text_probability": means[TEXT],
        "line_probability": means[LINE],
        "kernel_aspect": lengths / heights,
        "kernel_fill": np.bincount(ids, minlength=count) / (lengths * heights),
        "kernel_thickness": np.sqrt(average(residuals**2)) / heights,
        "direction_confidence": np.hypot(means[COS], means[SIN]),
        "log_height_std": std_by_id(ids, values[HEIGHT], count),
        "tilt": abs(angles),
        "edge_point_count": np.where(is_curved, EDGE_POINTS, 2),
    }
    records = np.zeros(count, _FEATURE_DTYPE)
    for name, column in features.items():
        records[name] = column
    return Proposals(
        polygons,
        is_curved,
        angles,
        abs(np.diff(edges.mean(axis=1))).sum(axis=1).clip(1),
        abs(edges[:, 1] - edges[:, 0]).mean(axis=1).clip(1),
        line_labels.take(cells.indices[cells.starts]),
        records,
    )


def find_dominant_direction(
    directions: np.ndarray, lengths: np.ndarray, config: ProposalConfig, min_coherence: float
) -> complex | None:
    """Return the sum of the long kernels' complex `directions` (n,), if they agree. `lengths` are in text heights."""
    is_long = lengths > config.min_directed_length
    total = complex(directions[is_long].sum())
    is_coherent = abs(total) > min_coherence * abs(directions[is_long]).sum()
    return total if is_coherent and lengths[is_long].sum() > config.min_dominant_length else None


def _align_directions(directions: np.ndarray, lengths: np.ndarray, config: ProposalConfig) -> np.ndarray:
    """Snap `directions`, which are at twice the angle, to the long kernels' if those agree, else to horizontal."""
    is_short = lengths < config.max_short_length
    dominant = find_dominant_direction(directions, lengths, config, config.min_direction_coherence)
    is_tilted = dominant is not None and abs(np.angle(dominant)) / 2 * lengths.max() > config.max_snap_rise / 2
    reference = dominant if dominant and is_tilted else 1
    deviations = abs(np.angle(directions / reference)) / 2
    is_near = deviations < config.max_snap_angle
    is_snapped = is_near & (deviations * lengths < config.max_snap_rise) & (lengths < config.max_snap_length)
    if dominant:
        is_snapped |= (is_short & is_near) | (lengths < config.max_undirected_length)
    return np.where(is_snapped, reference, directions)
