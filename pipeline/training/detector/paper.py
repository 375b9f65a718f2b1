"""Fits the classifiers of `--preset paper`, each on what the ones before it accept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detection.paper.channels import ChannelRegions, extract_channel_regions
from detection.paper.config import DEFAULT_CONFIG
from detection.paper.detector import CLASSIFIERS, FEATURE_NAMES, read_paper_classifiers
from detection.paper.proposals import LineProposal, propose_lines
from detection.paper.scoring import LineHypothesis, create_hypotheses
from detection.paper.words import GAP_COLUMN, compute_gap_features
from detection.regions import OUTLINE_SIZE
from ocrbase.geometry import get_axes, measure_polygon
from pipeline.training.detector.boosting import ClassifierFile, EnsembleShape, Example
from pipeline.training.detector.scenes import Scene, measure_coverage

# In place of the index of a region's word.
_BACKGROUND = -1
_UNKNOWN = -2


@dataclass(frozen=True)
class PaperTrainingConfig:
    region_shape: EnsembleShape = EnsembleShape(tree_count=120, depth=5)
    line_shape: EnsembleShape = EnsembleShape(tree_count=120, depth=4)
    hypothesis_shape: EnsembleShape = EnsembleShape(tree_count=250, depth=5)
    gap_shape: EnsembleShape = EnsembleShape(tree_count=80, depth=4)
    word_border_pixels: int = 3  # a word's polygon is drawn with a border of this plus word_border_ratio of its height
    word_border_ratio: float = 0.15
    max_background_fraction: float = 0.2  # of a text region's outline, and of a text line's regions
    min_region_size: float = 0.3  # in its word's height; smaller ones are unknown
    min_foreground_level: int = 150
    background_step: int = 4  # background regions far outnumber text, so one in this many is used
    max_unknown_fraction: float = 0.5  # of a line's regions
    line_height_range: tuple[float, float] = (0.5, 1.35)  # in its words' height
    max_ignored_fraction: float = 0.3  # of a hypothesis
    height_tolerance: float = 1.25  # most sets leave more room above and below their words than characters take
    uncertain_iou_range: tuple[float, float] = (0.62, 0.72)


_CONFIG = PaperTrainingConfig()


class _LabelledImage(NamedTuple):
    scene: Scene  # at the main channel's size
    word_heights: list[float]
    channels: list[ChannelRegions]
    word_indices: list[np.ndarray]  # of each channel's regions

    def get_word_indices(self, line: LineProposal) -> np.ndarray:
        pairs = zip(self.channels, self.word_indices, strict=True)
        return next(indices for source, indices in pairs if source is line.source)[line.member_indices]


def fit_paper(start_directory: Path, output_directory: Path, scenes: Iterable[Scene]) -> None:
    classifiers = ClassifierFile(read_paper_classifiers(start_directory), FEATURE_NAMES)
    images = [_label_image(scene) for scene in scenes]
    examples = [example for image in images for example in _create_region_examples(image)]
    region_classifier = classifiers.fit("regions", examples, _CONFIG.region_shape)
    proposals = []
    for image in images:
        lines = []
        for source in image.channels:
            source.regions["score"] = region_classifier.predict_probabilities(source.features)
            lines += propose_lines(source, image.scene.image.shape[1::-1], DEFAULT_CONFIG.proposals)
        proposals.append((image, lines))
    line_examples = [list(_create_line_examples(image, lines)) for image, lines in proposals]
    line_classifier = classifiers.fit_by_image("lines", line_examples, _CONFIG.line_shape)
    hypothesis_examples = []
    gap_examples = []
    for image, lines in proposals:
        probabilities = line_classifier.predict_probabilities(np.array([line.features for line in lines]))
        hypotheses = create_hypotheses(image.scene.image, lines, probabilities, DEFAULT_CONFIG.scoring)
        labelled = [(item, label) for item in hypotheses if (label := _label_hypothesis(image, item)) is not None]
        hypothesis_examples.append([(item.features, label) for item, label in labelled])
        if image.scene.has_word_labels:
            text_lines = [item.line for item, label in labelled if label]
            gap_examples.append([example for line in text_lines for example in _create_gap_examples(image, line)])
    classifiers.fit_by_image("verdicts", hypothesis_examples, _CONFIG.hypothesis_shape)
    classifiers.fit_by_image("gaps", gap_examples, _CONFIG.gap_shape)
    classifiers.save(output_directory / CLASSIFIERS)


def _label_image(scene: Scene) -> _LabelledImage:
    image, channels = extract_channel_regions(scene.image, DEFAULT_CONFIG.channels)
    foreground = scene.foreground
    scene = scene.transform_labels(image, np.eye(2, 3) * len(image) / len(scene.image))
    heights = [measure_polygon(polygon)[1] for polygon in scene.polygons]
    word_map = _draw_word_map(scene, heights)
    word_indices = [_find_region_words(source.regions, word_map, heights) for source in channels]
    pairs = list(zip(channels, word_indices, strict=True))
    if foreground is not None:
        for source, indices in pairs:
            resized = cv2.resize(foreground, source.size, interpolation=cv2.INTER_AREA)
            for index in np.flatnonzero(indices >= 0):
                xs, ys = source.regions["points"][index].T
                if resized[ys, xs].mean() < _CONFIG.min_foreground_level:
                    indices[index] = _BACKGROUND
    else:  # The polarity that fills more of a word is its characters', and the other is the gaps between them.
        filled_areas = []
        for source, indices in pairs:
            areas = np.ptp(source.regions["outline"][indices >= 0], axis=1).prod(axis=1)
            filled_areas.append(np.bincount(indices[indices >= 0], areas, len(heights)))
        for position, indices in enumerate(word_indices):
            indices[np.isin(indices, np.flatnonzero(filled_areas[position] < filled_areas[position ^ 1]))] = _BACKGROUND
    for source in channels:
        source.regions["points"] = None  # frees most of the memory
    return _LabelledImage(scene, heights, channels, word_indices)


def _draw_word_map(scene: Scene, heights: list[float]) -> np.ndarray:
    word_map = np.full(scene.image.shape[:2], _BACKGROUND, np.int32)
    for polygon in scene.ignore_polygons:
        cv2.fillPoly(word_map, [polygon.astype(np.int32)], _UNKNOWN)
    for index, (polygon, height) in enumerate(zip(scene.polygons, heights, strict=True)):
        thickness = round(_CONFIG.word_border_pixels + _CONFIG.word_border_ratio * height)
        cv2.polylines(word_map, [polygon.astype(np.int32)], True, index, thickness)
    for index, polygon in enumerate(scene.polygons):
        cv2.fillPoly(word_map, [polygon.astype(np.int32)], index)
    return word_map


def _find_region_words(regions: np.ndarray, word_map: np.ndarray, heights: list[float]) -> np.ndarray:
    xs, ys = regions["outline"].clip(0, np.subtract(word_map.shape[::-1], 1)).astype(int).transpose(2, 0, 1)
    samples = word_map[ys, xs]
    is_background = (samples == _BACKGROUND).mean(axis=1) > _CONFIG.max_background_fraction
    indices = np.where(is_background, _BACKGROUND, np.sort(samples, axis=1)[:, OUTLINE_SIZE // 2])
    sizes = np.ptp(regions["outline"], axis=1).max(axis=1)
    return np.where(sizes < _CONFIG.min_region_size * np.array([*heights, 0, 0])[indices], _UNKNOWN, indices)


def _create_region_examples(image: _LabelledImage) -> Iterator[Example]:
    for source, indices in zip(image.channels, image.word_indices, strict=True):
        is_sampled = np.arange(len(indices)) % _CONFIG.background_step == 0
        is_selected = (indices >= 0) | ((indices == _BACKGROUND) & is_sampled)
        yield from zip(source.features[is_selected], indices[is_selected] >= 0, strict=True)


def _create_line_examples(image: _LabelledImage, lines: list[LineProposal]) -> Iterator[Example]:
    """A line is text if nearly all its regions are, and it is about as high as that text."""
    min_ratio, max_ratio = _CONFIG.line_height_range
    for line in lines:
        indices = image.get_word_indices(line)
        if (indices == _UNKNOWN).mean() < _CONFIG.max_unknown_fraction:
            height = max((image.word_heights[index] for index in indices if index >= 0), default=0)
            has_height = min_ratio * height < np.ptp(line.boxes[:, 1::2]) < max_ratio * height
            yield line.features, bool(has_height and (indices == _BACKGROUND).mean() <= _CONFIG.max_background_fraction)


def _label_hypothesis(image: _LabelledImage, hypothesis: LineHypothesis) -> bool | None:
    """Return whether a line fits the box around the words that it touches; None where that is uncertain."""
    if measure_coverage(image.scene, hypothesis.quad)[1] > _CONFIG.max_ignored_fraction:
        return None
    indices = {index for index in image.get_word_indices(hypothesis.line) if index >= 0}
    if not indices:
        return False
    axes = get_axes(hypothesis.line.angle)
    shapes = [hypothesis.quad @ axes.T, np.concatenate([image.scene.polygons[index] for index in indices]) @ axes.T]
    low = np.array([shape.min(axis=0) for shape in shapes])
    high = np.array([shape.max(axis=0) for shape in shapes])
    along, across = (high.min(axis=0) - low.max(axis=0)).clip(0) / (high.max(axis=0) - low.min(axis=0))
    iou = along * min(across * _CONFIG.height_tolerance, 1)
    max_negative_iou, min_positive_iou = _CONFIG.uncertain_iou_range
    return None if max_negative_iou < iou < min_positive_iou else bool(iou >= min_positive_iou)


def _create_gap_examples(image: _LabelledImage, line: LineProposal) -> Iterator[Example]:
    order, features = compute_gap_features(line.boxes)
    indices = image.get_word_indices(line)[order]
    is_known = (np.minimum(indices[:-1], indices[1:]) >= 0) & (features[:, GAP_COLUMN] > 0)
    yield from zip(features[is_known], (indices[:-1] != indices[1:])[is_known], strict=True)
