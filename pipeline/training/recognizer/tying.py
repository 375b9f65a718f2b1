"""Ties the output weights of characters that look alike, so that a rare one learns from the crops of the others.

While a network trains, each class's weights are its own plus a learned projection of a fixed descriptor: the edges of a
Han, kana or Hangul glyph, or an accented letter's base and marks. The export holds only their sum.
"""

import copy
import random
import unicodedata
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from pipeline.training.synthesis.fonts import Font
from recognition.scripts import ALPHABETS, EAST_ASIAN, get_character_script

_GLYPH_DESCRIPTOR_SIZE = 256
_FONTS_PER_GLYPH = 8
_GLYPH_SIZE = 36  # in pixels
_MIN_STRETCHED_SIZE = 15  # a thinner glyph keeps its proportions
_GRID = (10, 10)
_DIRECTION_COUNT = 4
_TIED_RATE = 0.25  # of a tied class's own weights, relative to the learning rate


class TiedLinear(nn.Module):
    """Starts equal to `layer`. `descriptors` is float32 (class_count, size), and 0 for an untied class."""

    initial_weight: Tensor
    descriptors: Tensor

    def __init__(self, layer: nn.Linear, descriptors: Tensor) -> None:
        super().__init__()
        self.register_buffer("initial_weight", layer.weight.detach().clone())
        self.register_buffer("descriptors", descriptors)
        self.change = nn.Parameter(torch.zeros_like(layer.weight))
        self.projection = nn.Parameter(torch.zeros(descriptors.shape[1], layer.in_features))
        self.bias = layer.bias

    def compute_weight(self) -> Tensor:
        rates = torch.where(self.descriptors.any(1, keepdim=True), _TIED_RATE, 1)
        return self.initial_weight + rates * self.change + self.descriptors @ self.projection

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.linear(features, self.compute_weight(), self.bias)


def untie_outputs(model: nn.Module) -> nn.Module:
    """Return a copy of `model` with an equal plain layer in place of each `TiedLinear`."""
    model = copy.deepcopy(model)
    for name, tied in list(model.named_modules()):
        if isinstance(tied, TiedLinear):
            layer = nn.Linear(tied.change.shape[1], len(tied.change), device=tied.change.device)
            layer.load_state_dict({"weight": tied.compute_weight(), "bias": tied.bias})
            model.set_submodule(name, layer)
    return model


def describe_characters(characters: str, fonts: Sequence[Font]) -> Tensor:
    """Return float32 (len(characters), size). A row of zeros leaves its character untied."""
    parts = [_describe_glyphs(characters, fonts), _describe_accents(characters)]
    return torch.from_numpy(np.hstack(parts, dtype=np.float32))


def _describe_accents(characters: str) -> np.ndarray:
    """Return a column for each letter or mark that several accented letters share."""
    parts = [unicodedata.normalize("NFD", c) if get_character_script(c) in ALPHABETS else "" for c in characters]
    parts = [part if len(part) > 1 else "" for part in parts]
    shared = sorted(part for part, count in Counter("".join(parts)).items() if count > 1)
    return np.array([[part in own for part in shared] for own in parts])


def _describe_glyphs(characters: str, fonts: Sequence[Font]) -> np.ndarray:
    """Return unit vectors: the principal components of each East Asian glyph's edges, averaged over some fonts."""
    rng = random.Random(0)
    fonts = [font for font in fonts if not font.characters.isdisjoint("一あ가")]
    edges = {}
    for index, character in enumerate(characters):
        if get_character_script(character) in EAST_ASIAN:
            covering = [font for font in fonts if character in font.characters]
            glyphs = (font.get_glyph(character) for font in rng.sample(covering, min(len(covering), _FONTS_PER_GLYPH)))
            if features := [_measure_edges(glyph.bitmap) for glyph in glyphs if glyph]:
                edges[index] = np.mean(features, axis=0)
    descriptors = np.zeros((len(characters), _GLYPH_DESCRIPTOR_SIZE))
    if len(edges) > 1:
        rows = np.array(list(edges.values()))
        vectors, values, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        components = (vectors * np.sqrt(values))[:, :_GLYPH_DESCRIPTOR_SIZE]  # half whitened
        components /= np.linalg.norm(components, axis=1, keepdims=True) + 1e-9
        descriptors[list(edges), : components.shape[1]] = components
    return descriptors


def _measure_edges(bitmap: np.ndarray) -> np.ndarray:
    """Return a unit vector of the gradient's strength in each direction and cell of a grid."""
    if min(bitmap.shape) < _MIN_STRETCHED_SIZE:
        bitmap = np.pad(bitmap, [(max(_GLYPH_SIZE - side, 0) // 2,) * 2 for side in bitmap.shape])
    image = np.pad(cv2.resize(bitmap, (_GLYPH_SIZE,) * 2, interpolation=cv2.INTER_AREA), 2)
    x, y = (cv2.Sobel(image, cv2.CV_32F, *orders) for orders in ((1, 0), (0, 1)))
    offsets = np.arctan2(y, x)[..., None] * (_DIRECTION_COUNT / np.pi) - np.arange(_DIRECTION_COUNT, dtype=np.float32)
    distances = abs((offsets + _DIRECTION_COUNT / 2) % _DIRECTION_COUNT - _DIRECTION_COUNT / 2)
    planes = cv2.GaussianBlur(np.hypot(x, y)[..., None] * (1 - distances).clip(0), (0, 0), 1.5)
    features = np.sqrt(cv2.resize(planes, _GRID, interpolation=cv2.INTER_AREA).ravel())
    return features / np.linalg.norm(features)
