"""Trains the text prior on random crops of labelled images, rendered signs and rendered pages."""

import random
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided import detector as guided
from detection.guided.maps import HEIGHT, normalize_levels
from detection.guided.network import PriorNetwork
from detection.guided.verifier import VERIFIER
from detection.paper import detector as paper
from evaluation.datasets import Sample
from ocrbase.models import read_settings
from pipeline.training.config import Run, TrainingConfig
from pipeline.training.datasets import SkippedSamples, read_source
from pipeline.training.detector.jitter import jitter_batch
from pipeline.training.detector.scene_views import augment_colors, sample_crop
from pipeline.training.detector.scenes import Scene, compute_pixel_limit, read_scenes
from pipeline.training.detector.targets import compute_loss, compute_targets
from pipeline.training.export import export, load_weights
from pipeline.training.loader import create_loader
from pipeline.training.loop import CHECKPOINT, fit, read_checkpoint
from pipeline.training.precision import forward
from pipeline.training.synthesis.augment import degrade_image
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.pages import PageSynthesizer
from pipeline.training.synthesis.scenes import SceneSynthesizer
from pipeline.training.synthesis.texts import TextSampler

IMAGENET_REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
_BOTTLENECK_LAYERS = ["dw_start", "pw_exp", "dw_mid", "pw_proj"]
_PIXEL_BUDGET = 4_000_000_000  # of all training images in memory
_MAX_VALIDATION_IMAGES = 60  # per set
_VALIDATION_BATCH_SIZE = 30
_INITIAL_TEXT_LOGIT = -3  # Most of an image is not text.
_SETTINGS = {"kind": "detector"}


@dataclass(frozen=True)
class SamplingConfig:
    rendered_fraction: float = 0.4  # of all crops
    page_fraction: float = 0.65  # of rendered crops; the others are signs
    on_text_fraction: float = 0.77  # of real crops; the others are taken anywhere
    set_size_exponent: float = 0.6  # A set's probability is proportional to this power of its image count.
    page_recolor_probability: float = 0.35
    degrade_probability: float = 0.2
    degrade_strength: float = 0.4
    backdrop_attempts: int = 5  # to find a crop without text to put behind a page


class CropSampler:
    """Draws the prior's training crops from `sets` of labelled images and from the synthesizers."""

    def __init__(
        self, sets: list[list[Scene]], fonts: FontCollection, texts: TextSampler, config: SamplingConfig
    ) -> None:
        self._sets = sets
        self._cumulative_weights = list(accumulate(len(scenes) ** config.set_size_exponent for scenes in sets))
        self._render_signs = SceneSynthesizer(fonts, texts)
        self._render_page = PageSynthesizer(fonts, texts)
        self._config = config

    def __call__(self, rng: random.Random) -> Scene:
        config = self._config
        if rng.random() >= config.rendered_fraction:
            crop = self._sample_real_crop(rng, rng.random() < config.on_text_fraction)
        elif rng.random() >= config.page_fraction:
            crop = self._render_signs(self._sample_real_crop(rng), rng)
        else:
            crop = self._render_page(self._sample_backdrop(rng), rng)
            is_recolored = rng.random() < config.page_recolor_probability
            return replace(crop, image=augment_colors(crop.image, rng)) if is_recolored else crop
        image = augment_colors(crop.image, rng)
        is_degraded = rng.random() < config.degrade_probability
        return replace(crop, image=degrade_image(image, rng, config.degrade_strength) if is_degraded else image)

    def _sample_real_crop(self, rng: random.Random, on_text: bool = False) -> Scene:
        [scenes] = rng.choices(self._sets, cum_weights=self._cumulative_weights)
        return sample_crop(rng.choice(scenes), rng, on_text)

    def _sample_backdrop(self, rng: random.Random) -> Scene:
        for _ in range(self._config.backdrop_attempts):
            crop = self._sample_real_crop(rng)
            if not crop.polygons and not crop.ignore_polygons:
                break
        return crop


def train_prior(
    config: TrainingConfig, run: Run, sets: list[list[Sample]], fonts: FontCollection, texts: TextSampler
) -> None:
    model = PriorNetwork()
    model.get_submodule("backbone.0.0").requires_grad_(False)  # The stem is slow to train, and gains little.
    start = config.start or DEFAULT_MODEL_DIRECTORY
    read_settings(start, "detector")
    if not read_checkpoint(run.output, "detector"):
        _initialize_weights(model, config.start)
    _copy_classifiers(start, run.output)
    skipped = SkippedSamples()
    max_pixels = compute_pixel_limit([sample for samples in sets for sample in samples], _PIXEL_BUDGET)
    scene_sets = [scenes for samples in sets if (scenes := list(read_scenes(samples, skipped, "images", max_pixels)))]
    validation_rng = random.Random(0)
    validation_crops = [
        sample_crop(scene, validation_rng, on_text=True)
        for source in config.val
        for scene in read_scenes(read_source(source, "val")[:_MAX_VALIDATION_IMAGES], skipped, "val")
    ]
    skipped.report(run.output)
    if not scene_sets:
        raise ValueError("--data holds no readable image")
    print(f"{sum(map(len, scene_sets))} images", file=sys.stderr)
    sampler = CropSampler(scene_sets, fonts, texts, SamplingConfig(config.rendered or SamplingConfig.rendered_fraction))

    def generate_batches(rng: random.Random) -> Iterator[tuple[np.ndarray, ...]]:
        while True:
            yield stack_crops([sampler(rng) for _ in range(config.batch)])

    def generate_losses(seed: int) -> Iterator[tuple[torch.Tensor, int]]:
        for images, targets in create_loader(generate_batches, jitter_batch, seed, run.device):
            yield compute_batch_loss(model, images, targets), len(images)

    @torch.no_grad()
    def export_average(average: nn.Module) -> str:
        export_prior(average, run.output)
        losses = []
        for index in range(0, len(validation_crops), _VALIDATION_BATCH_SIZE):
            arrays = stack_crops(validation_crops[index : index + _VALIDATION_BATCH_SIZE])
            losses.append(compute_batch_loss(average, *(torch.from_numpy(a).to(run.device) for a in arrays)).item())
        return f"validation loss {np.mean(losses):.4f}" if losses else "no --val to score"

    fit(model, _SETTINGS, run, generate_losses, export_average)


def export_prior(network: nn.Module, directory: Path) -> None:
    export(network, torch.zeros(1, 3, 64, 64), [0, 2, 3], directory, _SETTINGS)


def stack_crops(crops: list[Scene]) -> tuple[np.ndarray, np.ndarray]:
    """Return the images, uint8 (n, size, size, 3), and their `compute_targets` results in float16."""
    targets = torch.from_numpy(np.stack([compute_targets(crop) for crop in crops]))
    return np.stack([crop.image for crop in crops]), targets.half().numpy()  # NumPy converts many times more slowly.


def compute_batch_loss(network: nn.Module, images: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    inputs = normalize_levels(images.permute(0, 3, 1, 2).to(torch.float32, copy=True))
    return compute_loss(forward(network, inputs).contiguous(), targets.float())


def _initialize_weights(model: PriorNetwork, start: Path | None) -> None:
    if start:
        load_weights(model, start)
    else:
        _load_imagenet_weights(model.backbone)
        model.output.state_dict()["bias"][:HEIGHT] = _INITIAL_TEXT_LOGIT


def _load_imagenet_weights(backbone: nn.Module) -> None:
    """Download the weights from Hugging Face, and copy them in layer by layer."""
    from huggingface_hub import hf_hub_download

    weights = load_file(hf_hub_download(IMAGENET_REPOSITORY, "model.safetensors"))
    layers = [("conv_stem", "bn1")] + [(f"blocks.{s}.{b}.conv", f"blocks.{s}.{b}.bn1") for s in (0, 1) for b in (0, 1)]
    parts = (f"blocks.{stage}.{block}.{part}" for stage in (2, 3) for block in range(6) for part in _BOTTLENECK_LAYERS)
    layers += [(f"{part}.conv", f"{part}.bn") for part in parts if f"{part}.conv.weight" in weights]
    modules = [module for module in backbone.modules() if isinstance(module, nn.Conv2d | nn.BatchNorm2d)]
    with torch.no_grad():
        # The classifier's last blocks are omitted.
        for module, name in zip(modules, (name for pair in layers for name in pair), strict=False):
            module.load_state_dict({key: weights[f"{name}.{key}"] for key in module.state_dict()})


def _copy_classifiers(start: Path, output: Path) -> None:
    """Make `output` usable from the prior's first checkpoint on."""
    for name in guided.CLASSIFIERS, paper.CLASSIFIERS:
        if not (output / name).exists():
            shutil.copyfile(start / name, output / name)
    if (start / VERIFIER).exists() and not (output / VERIFIER).exists():
        shutil.copytree(start / VERIFIER, output / VERIFIER, ignore=shutil.ignore_patterns(CHECKPOINT))
