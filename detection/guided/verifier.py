"""A second opinion where the boosted trees are uncertain, from a network that knows character shapes but reads none."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from detection.guided.candidates import Candidates, CandidateSet
from detection.guided.config import VerifierConfig
from detection.guided.gaps import Segments
from ocrbase.color import maximize_contrast, standardize_crops
from ocrbase.geometry import get_axes, get_corners, measure_polygon, rectify_polygon
from ocrbase.models import NETWORK
from ocrbase.runtime import Network

VERIFIER = "verifier"  # its own model directory, inside the detector's
TEXT_HEAD, SPACE_HEAD = range(2)  # the network's outputs, which are logits to add to the trees'
CROP_SIZE = (72, 32)
_MARGIN = np.array([0.25, 0.17])  # at the ends and sides of a crop, in text heights
_MAX_LENGTH = 3.2  # of the text in a crop, in text heights
_MIN_GAP_CROP_HEIGHT = 0.7
_SAMPLE_INSET = (6, 5)  # pixels at the ends and sides that do not decide the mix of colors
_BATCH_SIZE = 16


class Verifier:
    """A detector's directory may lack one, and then its trees decide alone."""

    def __init__(self, directory: Path, device: str = "cpu", threads: int = 1) -> None:
        path = directory / VERIFIER
        self._network = Network(path, device, threads) if (path / NETWORK).exists() else None

    def refine_logits(
        self,
        head_index: int,
        logits: np.ndarray,
        is_eligible: np.ndarray | np.bool,
        extract_crop: Callable[[int], np.ndarray],
        config: VerifierConfig,
    ) -> np.ndarray:
        """Return the trees' `logits` (n,), corrected from `extract_crop(index)` where eligible and uncertain."""
        logits = logits.astype(float)
        if self._network is None:
            return logits
        uncertain = np.flatnonzero(is_eligible & (logits > config.min_logit) & (logits < config.max_logit))
        for start in range(0, len(uncertain), _BATCH_SIZE):
            batch = uncertain[start : start + _BATCH_SIZE]
            crops = np.stack([extract_crop(index) for index in batch.tolist()])
            residuals = self._network(standardize_crops(crops))[:, head_index]
            logits[batch] *= config.tree_weight
            logits[batch] += config.network_weight * residuals + config.biases[head_index]
        return logits


def extract_word_crop(rgb: np.ndarray, candidates: Candidates, index: int, padding: int = 0) -> np.ndarray:
    """Return uint8 gray, CROP_SIZE plus `padding` pixels on every side: the middle of a candidate."""
    left, top, right, bottom = candidates.boxes[index]
    unit = candidates.text_boxes[index, 3] - candidates.text_boxes[index, 1]
    excess = max(right - left - _MAX_LENGTH * max(bottom - top, unit / 2), 0) / 2
    return _extract_crop(
        rgb, candidates.map_box(index, np.array([left + excess, top, right - excess, bottom])), padding
    )


def extract_gap_crop(
    rgb: np.ndarray, found: CandidateSet, segments: Segments, index: int, padding: int = 0
) -> np.ndarray:
    """Return the same for the part of a line that has the gap after segment `index` in its middle."""
    axes = get_axes(segments.angles[index])
    before, after = (
        found.characters.outlines[segments.starts[i] : segments.ends[i]].reshape(-1, 2) @ axes.T
        for i in (index, index + 1)
    )
    start = before[:, 0].max()
    end = after[:, 0].min()
    height = found.candidates.heights[segments.candidate_ids[index : index + 2]].max()
    ys = np.append(before[before[:, 0] >= start - height, 1], after[after[:, 0] <= end + height, 1])
    center = np.array([start + end, ys.min() + ys.max()]) / 2
    radii = max(np.ptp(ys), _MIN_GAP_CROP_HEIGHT * height) / 2 * np.array([_MAX_LENGTH, 1])
    return _extract_crop(rgb, get_corners(*(center - radii), *(center + radii)) @ axes, padding)


def _extract_crop(rgb: np.ndarray, polygon: np.ndarray, padding: int) -> np.ndarray:
    length, height = (max(side, 1) for side in measure_polygon(polygon))
    end_margin, side_margin = _MARGIN + padding * (2 * _MARGIN + (length / height, 1)) / CROP_SIZE
    columns, rows = (side + 2 * padding for side in CROP_SIZE)
    crop = cv2.resize(rectify_polygon(rgb, polygon, rows, (end_margin, side_margin)), (columns, rows))
    x, y = (inset + padding for inset in _SAMPLE_INSET)
    return maximize_contrast(crop, crop[y:-y:2, x:-x:2])
