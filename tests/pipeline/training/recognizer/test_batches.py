import random
from itertools import islice

import numpy as np
import pytest
import torch

from pipeline import Reader
from pipeline.training.recognizer.batches import ExampleSampler, generate_batches
from pipeline.training.recognizer.data import count_required_frames
from pipeline.training.recognizer.loss import RecognizerLoss
from pipeline.training.recognizer.model import build_model
from pipeline.training.synthesis.degradation import degrade_batch
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.texts import TextSampler
from pipeline.training.synthesis.words import Example, Style, WordSynthesizer
from recognition.charset import ASCII, Charset
from recognition.inputs import InputShape

TEXTURES = torch.rand(4, 1, 64, 256, generator=torch.Generator().manual_seed(0))


def test_rendered_print_matches_its_labels():
    torch.manual_seed(0)
    synthesizer = WordSynthesizer(FontCollection([]), TextSampler(["harbour", "mill"], Charset(ASCII)), InputShape())
    sampler = ExampleSampler(synthesizer, [], InputShape())
    rng = random.Random(0)
    examples = (sampler.sample_upright(rng) for _ in range(2000))
    reader = Reader()
    correct_count = word_count = 0
    for example in islice((example for example in examples if example.style == Style.PRINT), 60):
        image = degrade_batch(torch.tensor(example.image[None]), torch.tensor([example.style]), torch.ones(1), TEXTURES)
        words = reader.read((128 + 40 * image[0, 0]).clamp(0, 255).byte().numpy()).text.split()
        correct_count += sum(word in words for word in example.text.split())
        word_count += len(example.text.split())
    assert correct_count > 0.85 * word_count


def test_batches_keep_labels_with_their_images_and_leave_ctc_room():
    def sample_example(rng):
        length = rng.randint(1, 12)
        image = np.zeros((48, rng.choice([54, 96, 312])), np.uint8)
        image[:length] = 255
        return Example(image, "a" * length, Style.REAL, 1, length % 2 == 0)

    for images, labels, _, _, omissions in islice(
        generate_batches(sample_example, Charset("a"), 8, random.Random(0)), 40
    ):
        lengths = np.count_nonzero(labels, axis=1)
        assert ((images[:, :, 0] > 0).sum(axis=1) == lengths).all() and (omissions == (lengths % 2 == 0)).all()
        assert count_required_frames("a" * lengths.max()) <= images.shape[2] // 6


def test_an_expert_learns_only_from_its_own_script_and_the_general_network_tags_it():
    torch.manual_seed(0)
    settings = {"characters": " abéשל한", "experts": [["Hebr"], ["Hang"]]}
    charset = Charset.from_settings(settings)
    model = build_model(settings).eval()
    general, hebrew, korean = model.networks
    crops = torch.randn(2, 1, 32, 36)
    labels = torch.tensor([charset.encode("aשל"), [*charset.encode("éb"), 0]])
    losses = RecognizerLoss(model, settings, "cpu")(crops, labels, torch.zeros(2, dtype=bool))

    def compute_loss(network, row, characters, text):
        label = torch.tensor([[Charset(characters, multiscript=True).classes[character] for character in text]])
        return torch.nn.functional.ctc_loss(network(crops[row, None]), label, [9], [len(text)], reduction="sum").item()

    mixed = compute_loss(general, 0, " abé", "\ufffda") + compute_loss(hebrew, 0, " abשל", "לשa")
    assert losses.tolist() == pytest.approx([mixed, compute_loss(general, 1, " abé", "éb")], abs=1e-3)
    losses.sum().backward()
    assert korean.output.weight.grad is None
