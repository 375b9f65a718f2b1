"""Fits the default detector's character, word and gap classifiers on what the trained prior finds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from detection.classifier import stack_features
from detection.guided.atlas import Atlas, create_atlases
from detection.guided.candidates import CandidateSet
from detection.guided.characters import create_word_candidates
from detection.guided.clear_print import create_print_candidates
from detection.guided.config import DEFAULT_CONFIG
from detection.guided.detector import CLASSIFIERS, FEATURE_NAMES, read_guided_classifiers
from detection.guided.prior import PriorMaps, TextPrior
from detection.guided.proposals import label_line_kernels, propose_lines, propose_words
from detection.guided.region_features import (
    CHARACTER_FEATURES,
    compute_character_features,
    convert_atlas_to_gray,
    extract_both_polarities,
)
from pipeline.training.detector.boosting import ClassifierFile, EnsembleShape, Example
from pipeline.training.detector.guided_labels import UNKNOWN, label_gaps, label_proposals, label_regions
from pipeline.training.detector.scenes import Scene

_CHARACTER_SHAPE = EnsembleShape(tree_count=50, depth=5)
_WORD_SHAPE = EnsembleShape(tree_count=150, depth=3)
_GAP_SHAPE = EnsembleShape(tree_count=80, depth=4)


def fit_guided(directory: Path, scenes: Iterable[Scene]) -> None:
    config = DEFAULT_CONFIG
    classifiers = ClassifierFile(read_guided_classifiers(directory), FEATURE_NAMES)
    network = TextPrior(directory)
    character_examples: list[Example] = []
    word_examples: list[Example] = []
    gap_examples: list[Example] = []
    labelled_atlases = []
    for scene in scenes:
        prior = network.predict_maps(scene.image, config.prior)
        line_labels = label_line_kernels(prior, config.proposals)
        words = propose_words(prior, line_labels, config.proposals)
        # The second pass needs only the image's size.
        labels_only = replace(scene, image=np.broadcast_to(np.uint8(0), scene.image.shape), foreground=None)
        for atlas in create_atlases(scene.image, words, config.characters.atlas):
            labels = label_proposals(scene, atlas.proposals)
            labelled_atlases.append((labels_only, prior, atlas, labels))
            if scene.foreground is not None:
                character_examples += _create_character_examples(scene.foreground, atlas, labels)
    character_classifier = classifiers.fit("letters", character_examples, _CHARACTER_SHAPE)
    for scene, prior, atlas, labels in labelled_atlases:
        found, features = create_word_candidates(atlas, character_classifier, config.characters)
        word_examples += _select_known(features, labels)
        gap_examples += _create_gap_examples(scene, prior, found, labels)
    classifiers.fit("words", word_examples, _WORD_SHAPE)
    classifiers.fit("gaps", gap_examples, _GAP_SHAPE)
    classifiers.save(directory / CLASSIFIERS)


def fit_print_gaps(directory: Path, pages: Iterable[Scene]) -> None:
    """Fit the classifier that splits lines of clear print into words."""
    config = DEFAULT_CONFIG
    print_config = replace(config.clear_print, min_page_length=0, min_page_lines=1)  # A crop may show only a few lines.
    classifiers = ClassifierFile(read_guided_classifiers(directory), FEATURE_NAMES)
    network = TextPrior(directory)
    examples: list[Example] = []
    for page in pages:
        prior = network.predict_maps(page.image, config.prior)
        line_labels = label_line_kernels(prior, config.proposals)
        lines = propose_lines(prior, line_labels, config.proposals)
        for found in create_print_candidates(page.image, prior, lines, line_labels, print_config):
            examples += _create_gap_examples(page, prior, found, np.ones(len(found.candidates), int))
    classifiers.fit("print_gaps", examples, _GAP_SHAPE)
    classifiers.save(directory / CLASSIFIERS)


def _select_known(features: np.ndarray, labels: np.ndarray) -> Iterator[Example]:
    return zip(features[labels != UNKNOWN], labels[labels != UNKNOWN] == 1, strict=True)


def _create_character_examples(foreground: np.ndarray, atlas: Atlas, labels: np.ndarray) -> Iterator[Example]:
    gray = convert_atlas_to_gray(atlas)
    regions = extract_both_polarities(atlas, gray, DEFAULT_CONFIG.characters)
    features = stack_features(compute_character_features(atlas, gray, regions), CHARACTER_FEATURES)
    return _select_known(features, label_regions(foreground, atlas, regions, labels == 1))


def _create_gap_examples(scene: Scene, prior: PriorMaps, found: CandidateSet, labels: np.ndarray) -> Iterable[Example]:
    gaps = label_gaps(scene, prior, found, labels == 1)
    return zip(gaps.features, gaps.is_space, strict=True) if gaps else []
