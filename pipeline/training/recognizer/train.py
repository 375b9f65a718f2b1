"""`train recognizer`: the data, charset, validation and export."""

import gc
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, takewhile
from typing import Any, cast

import cv2
import numpy as np
import torch
from torch import nn

from ocrbase.models import read_settings
from pipeline.training.config import FAST, Run, TrainingConfig
from pipeline.training.datasets import SkippedSamples, read_source, read_word_lists
from pipeline.training.loader import create_loader
from pipeline.training.loop import fit, read_checkpoint
from pipeline.training.recognizer.batches import ExampleSampler, generate_batches
from pipeline.training.recognizer.calibration import validate_model
from pipeline.training.recognizer.data import collect_words, read_textures
from pipeline.training.recognizer.language_model import write_language_models
from pipeline.training.recognizer.loss import RecognizerLoss
from pipeline.training.recognizer.model import build_model, export_model, list_networks, load_start
from pipeline.training.recognizer.sampling import sample_hard_examples
from pipeline.training.recognizer.tying import TiedLinear, describe_characters, untie_outputs
from pipeline.training.synthesis.degradation import TEXTURE_SIZE, degrade_batch
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.texts import TextSampler, WordList
from pipeline.training.synthesis.words import WordSynthesizer
from recognition.charset import ASCII, LATIN, SYMBOLS, Charset
from recognition.inputs import InputShape
from recognition.routing import FAST_NETWORK, list_members

_CALIBRATION_COUNT = 100  # crops that set the ranges of 8-bit values
_FREEZE_FRACTION = 0.9  # Batches of one width have their own statistics, so a run ends with the averaged ones.


def train(config: TrainingConfig, run: Run) -> None:
    if not config.data and not config.fonts:
        raise ValueError("nothing to train on: give --data, or --fonts and --words")
    if config.rendered and not config.fonts:
        raise ValueError("--rendered needs --fonts")
    checkpoint = read_checkpoint(run.output, "recognizer")
    if checkpoint:
        start_settings = checkpoint["settings"]
    else:
        start_settings = read_settings(config.start, "recognizer") if config.start else {}
    shape = InputShape(**start_settings.get("input", {}))
    skipped = SkippedSamples()
    sets = [collect_words(read_source(source), shape, skipped) for source in config.data]
    validation_sets = {source: collect_words(read_source(source, "val"), shape, skipped).words for source in config.val}
    skipped.report(run.output)
    real_sets = [real.words for real in sets if real.words]
    if config.data and not real_sets:
        raise ValueError("--data holds no usable labelled word")
    labels = [word.text for word in chain(*real_sets)]
    word_lists = read_word_lists(config.words)

    charset = _build_charset(config, start_settings, labels, word_lists, is_resumed=bool(checkpoint))
    if checkpoint and charset != Charset.from_settings(start_settings):
        raise ValueError(
            f"the data has characters that the run in {run.output} lacks: use a new --output, with --start {run.output}"
        )
    block_count = start_settings.get("blocks", 0) + (0 if checkpoint else config.deepen)
    settings = {"kind": "recognizer", "characters": charset.characters, "input": asdict(shape), "blocks": block_count}
    if charset.multiscript:  # The key marks a multiscript charset, even if there are no experts.
        settings["experts"] = start_settings.get("experts", [])
    is_fast_only = config.only == FAST
    if is_fast_only and not (charset.multiscript and config.fonts):
        raise ValueError(f"--only {FAST} needs --fonts, and a --start of model format 4 or later")
    if "fast_count" in start_settings:
        settings["fast_count"] = start_settings["fast_count"]
    elif is_fast_only and not checkpoint:
        settings["fast_count"] = len(list(takewhile(str.isascii, charset.characters))) + Charset.ROTATED_CLASS + 1
    model = build_model(settings)
    if config.start and not checkpoint:
        load_start(model, config.start, start_settings)

    fonts = FontCollection(config.fonts) if config.fonts else None
    synthesizer = WordSynthesizer(fonts, TextSampler(word_lists, charset), shape, is_fast_only) if fonts else None
    only_index = _find_member(settings, config.only) if config.only else None
    _tie_outputs(model, settings, fonts, only_index, checkpoint)
    sampler = ExampleSampler(synthesizer, real_sets, shape, config.rendered)
    textures = _stack_textures(config, [texture for real in sets for texture in real.textures]).to(run.device)
    word_count = sum(len(word_list.words) for word_list in word_lists)
    character_count = len(charset.characters)
    print(f"{len(labels)} real words, {word_count} listed words, {character_count} characters", file=sys.stderr)
    compute_losses = RecognizerLoss(model, settings, run.device, only_index)

    def generate_losses(seed: int) -> Iterator[tuple[torch.Tensor, int]]:
        rng = np.random.default_rng(seed)
        source = partial(generate_batches, sampler, charset, config.batch * (1 + config.sift))
        gc.freeze()  # Otherwise each forked worker's collector scans, and so copies, all the words.
        # A batch that is replayed needs no change, since it is degraded anew.
        for images, targets, styles, severities, omissions in create_loader(
            source, lambda *batch: batch, seed, run.device
        ):
            crops = degrade_batch(images, styles, severities, textures)
            sizes = targets.count_nonzero(1) + 1
            weights = 1 / sizes.sum()
            if config.sift:
                with torch.no_grad():
                    indices, ratios = sample_hard_examples(compute_losses(crops, targets, omissions), sizes, rng)
                crops, targets, sizes, omissions = (tensor[indices] for tensor in (crops, targets, sizes, omissions))
                weights = weights * ratios
            # The logarithm keeps illegible and mislabelled crops from outweighing those that can be learned.
            losses = compute_losses(crops, targets, omissions)
            yield (weights * sizes * torch.log1p(0.8 * losses / sizes)).sum() / 0.8, len(images)

    def export_average(average: nn.Module) -> str:
        write_language_models(run.output, config.start, word_lists, labels, charset.multiscript)
        export_model(untie_outputs(average), settings, run.output, sample_calibration_inputs(sampler, textures.cpu()))
        return validate_model(run.output, validation_sets)

    fit(model, settings, replace(run, freeze_fraction=_FREEZE_FRACTION), generate_losses, export_average)


def sample_calibration_inputs(sampler: ExampleSampler, textures: torch.Tensor) -> list[np.ndarray]:
    rng = random.Random(0)
    examples = [sampler(rng) for _ in range(_CALIBRATION_COUNT)]
    return [
        degrade_batch(
            torch.tensor(image[None]), torch.tensor([style]), torch.tensor([severity * 1.0]), textures
        ).numpy()
        for image, _, style, severity, _ in examples
    ]


def _build_charset(
    config: TrainingConfig,
    start_settings: dict[str, Any],
    labels: Sequence[str],
    word_lists: Sequence[WordList],
    is_resumed: bool,
) -> Charset:
    if start_settings:
        charset = Charset.from_settings(start_settings)
    else:
        initial = LATIN if config.latin else ASCII if config.fonts else ""
        charset = Charset("", multiscript=True).extend([initial])
    if config.latin:
        return charset
    # A checkpoint of an earlier format has only the words' own characters and capitals.
    listed = [
        word_list.get_characters() if charset.multiscript else (letters := "".join(word_list.letters)) + letters.upper()
        for word_list in word_lists
    ]
    if config.fonts and charset.multiscript and not is_resumed:
        listed.append(SYMBOLS)  # Rendered text has these too, whatever the starting model knew.
    return charset.extend([" ".join(sorted(set("".join([*labels, *listed]))))])


def _find_member(settings: dict[str, Any], name: str) -> int:
    """Return the index of the fast network, or of the network that reads the script `name`."""
    matches = (
        member.file_name == FAST_NETWORK if name == FAST else name in member.scripts
        for member in list_members(settings)
    )
    return next((index for index, is_match in enumerate(matches) if is_match), 0)


def _tie_outputs(
    model: nn.Module,
    settings: dict[str, Any],
    fonts: FontCollection | None,
    only_index: int | None,
    checkpoint: dict[str, Any] | None,
) -> None:
    """A new run with fonts ties the networks that it trains. A resumed one has its checkpoint's descriptors."""
    charset = Charset.from_settings(settings)
    if checkpoint:
        for name, descriptors in checkpoint["parts"][0].items():
            if name.endswith("output.descriptors"):
                name = name.removesuffix(".descriptors")
                model.set_submodule(name, TiedLinear(cast(nn.Linear, model.get_submodule(name)), descriptors))
    elif fonts:
        for index, (network, member) in enumerate(zip(list_networks(model), list_members(settings), strict=True)):
            if only_index in (None, index):
                descriptors = describe_characters("".join(charset.symbols[i] for i in member.classes), fonts.fonts)
                if descriptors.any():
                    network.output = TiedLinear(cast(nn.Linear, network.output), descriptors)


def _stack_textures(config: TrainingConfig, textures: list[np.ndarray]) -> torch.Tensor:
    """Return float32 (count, 1, 64, 256): the backgrounds given, or else smooth noise."""
    if config.backgrounds:
        textures = textures + read_textures(config.backgrounds)
    noise = np.random.default_rng(0).integers(0, 256, (32, 6, 24), np.uint8)
    return torch.from_numpy(np.stack(textures or [cv2.resize(knots, TEXTURE_SIZE) for knots in noise]))[:, None] / 255
