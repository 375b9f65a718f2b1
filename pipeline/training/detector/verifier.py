"""Fits the detector's verifier on the examples that its boosted trees are uncertain about."""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import nn

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.atlas import create_atlases
from detection.guided.characters import create_word_candidates
from detection.guided.config import DEFAULT_CONFIG
from detection.guided.detector import GuidedDetector
from detection.guided.proposals import label_line_kernels, propose_words
from detection.guided.verifier import CROP_SIZE, SPACE_HEAD, TEXT_HEAD, VERIFIER, extract_gap_crop, extract_word_crop
from ocrbase.color import standardize_crops
from ocrbase.models import SETTINGS, read_settings
from pipeline.training.config import Run
from pipeline.training.detector.boosting import MIN_CLASS_EXAMPLES
from pipeline.training.detector.guided_labels import UNKNOWN, label_gaps, label_proposals
from pipeline.training.detector.scenes import Scene
from pipeline.training.export import export, load_weights
from pipeline.training.loop import CHECKPOINT, fit
from pipeline.training.precision import forward
from recognition.crnn import Trunk

_TRUNK_CHANNELS = 256
_DROPOUT = 0.2


@dataclass(frozen=True)
class VerifierTrainingConfig:
    padding: int = 5  # pixels stored around a crop, for shifting it
    max_shift: tuple[int, int] = (3, 2)
    rotation_probability: float = 0.15
    max_uncertain_logit: float = 3.5  # beyond this magnitude of the trees' logit, only confident_fraction is kept
    confident_fraction: float = 0.1
    unlabelled_fractions: tuple[float, float] = (0.08, 0.02)  # for each head, of the positives that the labels miss
    false_label_fraction: float = 0.01
    minutes_per_example: float = 1 / 2500
    batch_size: int = 64
    learning_rate: float = 0.001
    calibration_count: int = 100


_CONFIG = VerifierTrainingConfig()


class VerifierExample(NamedTuple):
    crop: np.ndarray
    head_index: int
    tree_logit: float
    label: bool


class VerifierNetwork(Trunk):
    def __init__(self, blocks: int) -> None:
        super().__init__(blocks)
        self.output = nn.Linear(3 * _TRUNK_CHANNELS, 2)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        columns = super().forward(crops)
        middle = CROP_SIZE[0] // 8
        pooled = torch.cat([columns.mean(2), columns.amax(2), columns[..., middle - 1 : middle + 1].mean(2)], 1)
        return self.output(nn.functional.dropout(pooled, _DROPOUT, self.training))


def find_verifier_examples(
    directory: Path, scenes: Iterable[Scene], config: VerifierTrainingConfig = _CONFIG
) -> Iterator[VerifierExample]:
    detector = GuidedDetector(directory)
    rng = random.Random(0)

    def is_sampled(logit: float) -> bool:
        return abs(logit) < config.max_uncertain_logit or rng.random() < config.confident_fraction

    for scene in scenes:
        prior = detector.prior.predict_maps(scene.image, DEFAULT_CONFIG.prior)
        proposals = propose_words(prior, label_line_kernels(prior, DEFAULT_CONFIG.proposals), DEFAULT_CONFIG.proposals)
        for atlas in create_atlases(scene.image, proposals, DEFAULT_CONFIG.characters.atlas):
            found, features = create_word_candidates(atlas, detector.classifiers["letters"], DEFAULT_CONFIG.characters)
            labels = label_proposals(scene, atlas.proposals)
            for index, logit in enumerate(detector.classifiers["words"].predict_logits(features).tolist()):
                if labels[index] != UNKNOWN and is_sampled(logit):
                    crop = extract_word_crop(scene.image, found.candidates, index, config.padding)
                    yield VerifierExample(crop, TEXT_HEAD, logit, bool(labels[index]))
            if gaps := label_gaps(scene, prior, found, labels == 1):
                logits = detector.classifiers["gaps"].predict_logits(gaps.features).tolist()
                for index, logit, is_space in zip(gaps.indices.tolist(), logits, gaps.is_space.tolist(), strict=True):
                    if is_sampled(logit):
                        crop = extract_gap_crop(scene.image, found, gaps.segments, index, config.padding)
                        yield VerifierExample(crop, SPACE_HEAD, logit, is_space)


def fit_verifier(run: Run, examples: Sequence[VerifierExample], config: VerifierTrainingConfig = _CONFIG) -> None:
    """Train the verifier of the detector in `run.output`. If it has none, start from the default model's."""
    directory = run.output / VERIFIER
    class_counts = np.bincount([2 * example.head_index + example.label for example in examples], minlength=4)
    has_enough = class_counts.min() >= MIN_CLASS_EXAMPLES
    outcome = "fitting" if has_enough else "too few, so it stays as it was"
    print(f"verifier: {len(examples)} examples; {outcome}", file=sys.stderr)
    if not has_enough:
        return
    start_directory = directory if (directory / SETTINGS).exists() else DEFAULT_MODEL_DIRECTORY / VERIFIER
    settings = {"kind": VERIFIER, "blocks": read_settings(start_directory, VERIFIER)["blocks"]}
    model = VerifierNetwork(settings["blocks"])
    load_weights(model, start_directory)

    def generate_losses(seed: int) -> Iterator[tuple[torch.Tensor, int]]:
        rng = random.Random(seed)
        while True:
            batch = rng.choices(examples, k=config.batch_size)
            crops = standardize_crops(np.stack([_augment_crop(example, rng, config) for example in batch]))
            heads = torch.tensor([example.head_index for example in batch], device=run.device)
            tree_logits = torch.tensor([example.tree_logit for example in batch], device=run.device)
            labels = torch.tensor([float(example.label) for example in batch], device=run.device)
            residuals = forward(model, torch.from_numpy(crops).to(run.device))[range(len(batch)), heads]
            probabilities = (residuals + DEFAULT_CONFIG.verifier.tree_weight * tree_logits).sigmoid()
            # The probability of a positive label, given that labels are noisy.
            label_recall = 1 - torch.tensor(config.unlabelled_fractions, device=run.device)[heads]
            probabilities = config.false_label_fraction + (label_recall - config.false_label_fraction) * probabilities
            yield nn.functional.binary_cross_entropy(probabilities, labels), len(batch)

    def export_average(average: nn.Module) -> str:
        rng = random.Random(0)
        sampled = rng.choices(examples, k=config.calibration_count)
        calibration_inputs = [standardize_crops(_augment_crop(example, rng, config)[None]) for example in sampled]
        export(average, torch.from_numpy(calibration_inputs[0]), [0], directory, settings, calibration_inputs)
        return "verifier saved"

    minutes = config.minutes_per_example * len(examples)
    verifier_run = replace(run, output=directory, minutes=minutes, rate=config.learning_rate)
    fit(model, settings, verifier_run, generate_losses, export_average)
    (directory / CHECKPOINT).unlink()  # A prior that trains on needs a verifier of its own.


def _augment_crop(example: VerifierExample, rng: random.Random, config: VerifierTrainingConfig) -> np.ndarray:
    left, top, right, bottom = (config.padding + rng.randint(-shift, shift) for shift in config.max_shift * 2)
    crop = cv2.resize(example.crop[top:-bottom, left:-right], CROP_SIZE)
    if rng.random() < config.rotation_probability:
        crop = crop[::-1, ::-1]
    if example.head_index == TEXT_HEAD and not example.label and rng.random() < 0.5:
        crop = crop[:, ::-1]
    return 255 - crop if rng.random() < 0.5 else crop
