"""Rendered signs for the detector: at any angle, curved or stacked, in any script, and isolated characters."""

import math
import random

import cv2
import numpy as np

from ocrbase.geometry import get_corners
from pipeline.training.detector.scenes import Scene
from pipeline.training.synthesis.artwork import Artwork, bend_artwork, foreshorten_artwork, paint_layers
from pipeline.training.synthesis.augment import degrade_image
from pipeline.training.synthesis.canvas import sample_color
from pipeline.training.synthesis.fonts import EM, FontCollection, needs_shaping
from pipeline.training.synthesis.lettering import Typeface, decorate, sample_typeface, typeset
from pipeline.training.synthesis.texts import TextSampler

_BLANK = Artwork(np.zeros((8, 8, 2), np.uint8), [], [])
_PICTOGRAMS = "←↑→↓↖↗↘↙⇐⇒⇦⇨⇧⇩➔➜➤▲▶▼◀◆■●◉▣▤▥▦★☆☀☂☎☏☕☘☛☞☠☢☯☺♔♛♞♠♣♥♦♨♫♻♿⚐⚒⚓⚖⚙⚜⚠⚡✂✆✈✉✎✔✿❀❄❖❤"
_MARGIN = 12  # pixels around a sign's words
_MIN_SYMBOL_HEIGHT = 0.5 * EM  # of the box of a flat word, such as a dash


class SceneSynthesizer:
    def __init__(self, fonts: FontCollection, texts: TextSampler) -> None:
        self._fonts = fonts
        self._texts = texts

    def __call__(self, background: Scene, rng: random.Random) -> Scene:
        """Add signs to the free parts of a square scene. The result has a `foreground` if the scene had no text."""
        size = len(background.image)
        if rng.random() < 0.2:
            color = [rng.randint(170, 255)] * 3 if rng.random() < 0.6 else sample_color(rng)
            background = Scene(np.full_like(background.image, color), [], [], [])
        image = background.image.copy()
        polygons = list(background.polygons)
        links = list(background.links)
        occupied, foreground = np.zeros((2, size, size), np.uint8)
        for polygon in polygons + background.ignore_polygons:
            cv2.fillPoly(occupied, [polygon.astype(np.int32)], 1)
        for _ in range(rng.randint(2, 5)):
            layers, words, continuation_indices = self._sample_sign(rng)
            scale = rng.lognormvariate(math.log(30 if len(words) > 1 else 52), 0.65) / EM
            [degrees] = rng.choices([0, rng.gauss(0, 6), rng.uniform(0, 360)], [4, 4, 2])
            center = np.array(layers.shape[1::-1]) / 2
            matrix = cv2.getRotationMatrix2D(center.tolist(), degrees, scale)
            matrix[:, 2] += [size * rng.uniform(0.1, 0.9) for _ in "xy"] - center
            outline = get_corners(0, 0, *layers.shape[1::-1]) @ matrix[:, :2].T + matrix[:, 2]
            area = cv2.fillPoly(np.zeros_like(occupied), [outline.astype(np.int32)], 1)
            if not layers.any() or not area.any() or (area & occupied).any():
                continue
            occupied |= area
            layers = cv2.blur(layers, (round(0.5 / scale) * 2 - 1,) * 2) if scale < 0.4 else layers
            layers = cv2.warpAffine(layers, matrix, (size, size))
            x, y, width, height = cv2.boundingRect(area)
            window = np.s_[y : y + height, x : x + width]
            image[window] = paint_layers(image[window], layers[window], area[window], rng)
            foreground |= layers[..., 0] * bool(words)
            links += [(len(polygons) + index - 1, len(polygons) + index) for index in continuation_indices]
            polygons += [word @ matrix[:, :2].T + matrix[:, 2] for word in words]
        had_text = background.polygons or background.ignore_polygons
        return Scene(
            degrade_image(image, rng, 0.35),
            polygons,
            background.ignore_polygons,
            links,
            background.has_word_labels,
            None if had_text else foreground,
        )

    def _sample_sign(self, rng: random.Random) -> Artwork:
        kind = rng.random()
        if kind < 0.12:
            return self._render_pictogram(rng)
        typeface = sample_typeface(self._fonts, self._texts, 6, rng)
        foreign_words = [self._texts.sample_foreign_word(rng)] if rng.random() < 0.05 else []
        if any(foreign_words) and (font := self._fonts.choose_font(foreign_words[0], rng)):
            typeface = Typeface(font, foreign_words)
        artwork = _render_stack(typeface, rng) if kind < 0.22 else _render_rows(typeface, rng)
        if kind > 0.8 and artwork.layers.shape[1] > 2 * len(artwork.layers):
            artwork = bend_artwork(artwork, rng.choice([1, 1, -1]) * rng.uniform(0.3, 2.6))
        return foreshorten_artwork(artwork, rng) if rng.random() < 0.3 else artwork

    def _render_pictogram(self, rng: random.Random) -> Artwork:
        """Return a negative example: a symbol that is painted as letters are."""
        symbol = rng.choice(_PICTOGRAMS)
        if not (font := self._fonts.choose_font(symbol, rng)):
            return _BLANK
        mask = font.lay_out(symbol * rng.choice([1, 1, 1, 3, 5]), rng.uniform(0, 15)).bitmap
        return Artwork(decorate(np.pad(mask, 8), rng), [], [])


def _render_rows(typeface: Typeface, rng: random.Random) -> Artwork:
    """Return up to three rows of words, or one character."""
    max_word_count = rng.randint(1, 3)
    rows = [rng.choices(typeface.words, k=max(max_word_count - rng.randint(0, 1), 1)) for _ in range(rng.randint(1, 3))]
    character = rng.choice([rows[0][0][0].upper(), rng.choice("0123456789")])
    if rng.random() < 0.25 and character.isalnum() and typeface.font.covers(character):
        rows = [[character]]
    pitch = round(EM * (1.05 + 0.75 * rng.random() ** 1.5))
    space_width = round(EM * rng.uniform(0.25, 0.6))
    style_seed = rng.random()
    bitmaps = []
    boxes: list[tuple[int, ...]] = []
    continuation_indices = []
    for row, words in enumerate(rows):
        x = 0
        for word in words:
            setting = typeset(typeface.font, word, random.Random(style_seed))
            height, width = setting.bitmap.shape
            y = row * pitch - setting.baseline
            continuation_indices += [len(boxes)] * (x > 0)
            bitmaps.append(setting.bitmap)
            boxes.append((x, y, x + width, y + height))
            x += width + max(space_width, 2 * int((setting.boxes[1:, 0] - setting.boxes[:-1, 2]).max(initial=0)))
    positions = np.array(boxes) - np.tile(np.min(boxes, axis=0)[:2], 2) + _MARGIN
    width, height = (positions[:, 2:].max(axis=0) + _MARGIN).tolist()
    mask = np.zeros((height, width), np.uint8)
    polygons = []
    for bitmap, (left, top, right, bottom) in zip(bitmaps, positions.tolist(), strict=True):
        mask[top:bottom, left:right] |= bitmap
        padding = 2 + max(_MIN_SYMBOL_HEIGHT - len(bitmap), 0) / 2
        polygons.append(get_corners(left - 2, top - padding, right + 2, bottom + padding))
    layers = decorate(mask, rng)
    if rng.random() < 0.3:  # the sign's frame
        inset = rng.randint(1, 5)
        cv2.rectangle(layers, (inset, inset), (width - inset, height - inset), (0, 255), rng.randint(2, 4))
    return Artwork(layers, polygons, continuation_indices)


def _render_stack(typeface: Typeface, rng: random.Random) -> Artwork:
    """Return one word of upright characters, each below the previous one. Its polygon runs downwards."""
    word = "".join(filter(str.isalpha, "".join(typeface.words))).upper()[: rng.randint(3, 7)]
    bitmaps = [glyph.bitmap for glyph in map(typeface.font.get_glyph, word) if glyph]
    if len(bitmaps) < 3 or needs_shaping(word):
        return _BLANK
    gap = rng.randint(4, 26)
    width = max(bitmap.shape[1] for bitmap in bitmaps)
    paddings = [width - bitmap.shape[1] for bitmap in bitmaps]
    rows = [
        np.pad(bitmap, ((0, gap), (pad // 2, pad - pad // 2))) for bitmap, pad in zip(bitmaps, paddings, strict=True)
    ]
    mask = np.pad(np.vstack(rows)[:-gap], 10)
    return Artwork(decorate(mask, rng), [np.roll(get_corners(7, 7, width + 13, len(mask) - 7), -1, axis=0)], [])
