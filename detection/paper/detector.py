"""The published method: regions of the whole image, grouped with no learned prior and no neural network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from detection.classifier import create_classifiers, read_classifiers
from detection.paper.channels import REGION_FEATURES, extract_channel_regions
from detection.paper.config import DEFAULT_CONFIG, SENSITIVE_CONFIG, PaperConfig
from detection.paper.proposals import LINE_FEATURES, LineProposal, propose_lines
from detection.paper.scoring import HYPOTHESIS_FEATURES, create_hypotheses, suppress_non_maxima
from detection.paper.words import GAP_COLUMN, GAP_FEATURES, compute_gap_features
from detection.types import Detection, Line, Trace, Word
from ocrbase.geometry import fit_rectangle, snap_to_horizontal
from ocrbase.models import SETTINGS, read_settings

CLASSIFIERS = "paper.json"
# By each classifier's key in that file.
FEATURE_NAMES = {
    "regions": REGION_FEATURES,
    "lines": LINE_FEATURES,
    "verdicts": HYPOTHESIS_FEATURES,
    "gaps": GAP_FEATURES,
}


def read_paper_classifiers(directory: Path) -> dict[str, Any]:
    """Return the stored classifiers, after checking the model format."""
    if (directory / SETTINGS).exists():  # `train detector --preset paper` writes the classifiers alone.
        read_settings(directory, "detector")
    return read_classifiers(directory / CLASSIFIERS, added_names=["verdicts", "gaps"])


class PaperDetector:
    def __init__(self, directory: Path) -> None:
        self._classifiers = create_classifiers(
            read_paper_classifiers(directory), FEATURE_NAMES, directory / CLASSIFIERS
        )

    def detect(
        self, rgb: np.ndarray, mask: bool = False, trace: Trace | None = None, sensitive: bool = False
    ) -> Detection:
        config = SENSITIVE_CONFIG if sensitive else DEFAULT_CONFIG
        image, channels = extract_channel_regions(rgb, config.channels)
        size = image.shape[1::-1]
        scale = np.divide(rgb.shape[1::-1], size)
        proposals = []
        for source in channels:
            source.regions["score"] = self._classifiers["regions"].predict_probabilities(source.features)
            proposals += propose_lines(source, size, config.proposals, None if source.channel else trace)
        if trace:
            trace.regions = [outline * scale for outline in trace.regions]
        probabilities = self._classifiers["lines"].predict_probabilities(
            np.array([line.features for line in proposals])
        )
        hypotheses = create_hypotheses(image, proposals, probabilities, config.scoring)
        scores = self._classifiers["verdicts"].predict_probabilities(np.array([item.features for item in hypotheses]))
        selected = suppress_non_maxima(hypotheses, scores, size, config.scoring)
        lines = [self._create_line(line, confidence, scale, config) for line, confidence in selected]
        return Detection(lines, _draw_mask([line for line, _ in selected], rgb.shape[1::-1]) if mask else None)

    def _create_line(self, line: LineProposal, confidence: float, scale: np.ndarray, config: PaperConfig) -> Line:
        order, features = compute_gap_features(line.boxes)
        is_space = self._classifiers["gaps"].predict_probabilities(features) > config.min_space_probability
        words = []
        for outlines in np.split(line.outlines[order], np.flatnonzero(is_space & (features[:, GAP_COLUMN] > 0)) + 1):
            points = outlines.reshape(-1, 2)
            quad = fit_rectangle(points, snap_to_horizontal(points, line.angle), config.word_margin)
            words.append(Word(quad * scale, confidence))
        quad = fit_rectangle(line.outlines.reshape(-1, 2), line.angle, config.line_margin)
        return Line(quad * scale, tuple(words), confidence, "regions")


def _draw_mask(lines: Sequence[LineProposal], size: tuple[int, ...]) -> np.ndarray:
    """Return uint8 (height, width): the union of the lines' regions, enlarged from their channels to `size`."""
    layers = {line.source.size: np.zeros(line.source.size[::-1], np.uint8) for line in lines}
    for line in lines:
        for points in line.regions["points"]:
            layers[line.source.size][points[:, 1], points[:, 0]] = 255
    mask = np.zeros(size[::-1], np.uint8)
    for layer in layers.values():
        cv2.max(mask, cv2.resize(layer, size), dst=mask)
    return cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY, dst=mask)[1]
