"""`train detector`: the text prior first, then the classifiers that score regions and groups under it."""

import math
import random
from collections.abc import Iterable, Iterator

import numpy as np

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.maps import GRAY
from detection.guided.verifier import VERIFIER
from evaluation.datasets import Sample
from pipeline.training.config import Run, TrainingConfig
from pipeline.training.datasets import SkippedSamples, read_source, read_word_lists
from pipeline.training.detector.guided import fit_guided, fit_print_gaps
from pipeline.training.detector.paper import fit_paper
from pipeline.training.detector.prior import train_prior
from pipeline.training.detector.scene_views import augment_scene, sample_crop
from pipeline.training.detector.scenes import Scene, read_scenes
from pipeline.training.detector.verifier import find_verifier_examples, fit_verifier
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.pages import PageSynthesizer
from pipeline.training.synthesis.scenes import SceneSynthesizer
from pipeline.training.synthesis.texts import TextSampler

_MAX_IMAGES = {"default": 230, "paper": 160, VERIFIER: 1000}  # of each set, for the classifiers
_MAX_VERIFIER_REPEATS = 4  # augmented copies of one image
_VERIFIER_RENDERED_RATIO = 0.25
_MAX_PAGE_CROPS = 500  # for the classifier of gaps in clear print
_PAGE_CROP_SIZE = 480  # pixels per side


def train(config: TrainingConfig, run: Run) -> None:
    sets = [read_source(source) for source in config.data]
    if not any(sample.items and sample.image for samples in sets for sample in samples):
        raise ValueError("nothing to train on: give --data, with images and their boxes")
    fonts = FontCollection(config.fonts)
    texts = TextSampler(read_word_lists(config.words))
    synthesizer = SceneSynthesizer(fonts, texts)
    run.output.mkdir(parents=True, exist_ok=True)
    skipped = SkippedSamples()
    max_images = _MAX_IMAGES[config.preset]
    subset = [sample for samples in sets for sample in samples[:: math.ceil(len(samples) / max_images)]]
    scenes = add_rendered_scenes(read_scenes(subset, skipped, "classifiers", with_foreground=True), synthesizer)
    if config.preset == "paper":
        fit_paper(config.start or DEFAULT_MODEL_DIRECTORY, run.output, scenes)
        skipped.report(run.output)
    else:
        train_prior(config, run, sets, fonts, texts)
        fit_guided(run.output, scenes)
        fit_print_gaps(run.output, render_page_crops(fonts, texts, min(_MAX_PAGE_CROPS, 2 * len(subset))))
        train_verifier(run, sets, synthesizer)


def train_verifier(run: Run, sets: list[list[Sample]], synthesizer: SceneSynthesizer) -> None:
    subset = [sample for samples in sets for sample in (samples * _MAX_VERIFIER_REPEATS)[: _MAX_IMAGES[VERIFIER]]]
    rng = random.Random(0)
    scenes = (augment_scene(scene, rng) for scene in read_scenes(subset, SkippedSamples(), VERIFIER))
    fit_verifier(
        run,
        list(find_verifier_examples(run.output, add_rendered_scenes(scenes, synthesizer, _VERIFIER_RENDERED_RATIO))),
    )


def add_rendered_scenes(scenes: Iterable[Scene], synthesizer: SceneSynthesizer, ratio: float = 0.6) -> Iterator[Scene]:
    """Yield `scenes`, each followed with probability `ratio` by a rendered one, whose foreground is known."""
    rng = random.Random(0)
    for scene in scenes:
        yield scene
        if rng.random() < ratio:
            yield synthesizer(sample_crop(scene, rng, on_text=False), rng)


def render_page_crops(fonts: FontCollection, texts: TextSampler, count: int) -> Iterator[Scene]:
    synthesizer = PageSynthesizer(fonts, texts)
    blank = Scene(np.full((_PAGE_CROP_SIZE, _PAGE_CROP_SIZE, 3), GRAY, np.uint8), [], [], [])
    rng = random.Random(0)
    return (synthesizer(blank, rng) for _ in range(count))
