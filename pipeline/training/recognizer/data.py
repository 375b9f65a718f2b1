"""Real word crops for the recognizer: cut from scenes or listed, checked, and augmented."""

import random
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from evaluation.datasets import Item, Sample
from ocrbase.color import convert_to_gray
from ocrbase.geometry import get_corners, measure_polygon, rectify_polygon, resize_image
from pipeline.input.images import load
from pipeline.training.datasets import SkippedSamples
from pipeline.training.synthesis.degradation import TEXTURE_SIZE
from pipeline.training.synthesis.words import Box, Distortion, warp_box
from recognition.charset import normalize_text
from recognition.inputs import STRIDE, InputShape
from recognition.scripts import EAST_ASIAN, get_script

_MAX_TEXT_HEIGHT = 44  # of a stored word
_MIN_TEXT_HEIGHT = 6
_CONTEXT_RATIO = 0.3  # the margin kept around a word, in text heights
_CHUNK_SIZE = 200  # samples that one process reads at a time
_MAX_TEXTURES = 8000


class Crop(NamedTuple):
    image: np.ndarray  # uint8 (height, width)
    box: Box  # of the word


class RealWord(NamedTuple):
    text: str
    crops: tuple[Crop, ...]  # rectified, and then (from a scene) as it stands

    def crop_box(self) -> np.ndarray:
        """Return the word cut by its upright bounding box, uint8 (height, width)."""
        image, box = self.crops[-1]
        left, top, right, bottom = (max(round(side), 0) for side in box)
        return image[top : max(bottom, top + 1), left : max(right, left + 1)]

    def augment(self, shape: InputShape, rng: random.Random) -> np.ndarray:
        """Return the word from a random viewpoint, in the size of `Example.image`."""
        image, box = self.crops[-1 if rng.random() < 0.35 else 0]
        margins = [rng.uniform(*limits) for limits in [(-0.04, 0.16), (-0.07, 0.1)] * 2]
        slope = min((box[3] - box[1]) / max(box[2] - box[0], 1), 0.5)
        tilt, shear, corner_noise = (0.35, 0.15, 0.12) if rng.random() < 0.3 else (0.05, 0.03, 0.04)
        distortion = Distortion(margins, rng.gauss(0, tilt) * slope, rng.gauss(0, shear), corner_noise, 0.16)
        return warp_box(image, box, distortion, shape, cv2.BORDER_REPLICATE, rng)


@dataclass
class RealWords:
    words: list[RealWord] = field(default_factory=list)
    textures: list[np.ndarray] = field(default_factory=list)  # gray patches without text, of TEXTURE_SIZE


def collect_words(samples: Sequence[Sample], shape: InputShape, skipped: SkippedSamples) -> RealWords:
    """Read `samples` on all cores, and add those that cannot be used to `skipped`."""
    chunks = [samples[start : start + _CHUNK_SIZE] for start in range(0, len(samples), _CHUNK_SIZE)]
    collected = RealWords()
    with ProcessPoolExecutor() as pool:
        for part, part_skipped in (pool.map if len(chunks) > 1 else map)(partial(_read_chunk, shape=shape), chunks):
            collected.words += part.words
            collected.textures += part.textures
            for cause, names in part_skipped.names.items():
                skipped.names[cause] |= names
    return collected


def read_textures(directory: Path) -> list[np.ndarray]:
    """Return the images in `directory`, cut into gray tiles of TEXTURE_SIZE."""
    width, height = TEXTURE_SIZE
    tiles = []
    for path in sorted(directory.iterdir()):
        gray = cv2.cvtColor(load(path).pixels, cv2.COLOR_RGB2GRAY)
        gray = cv2.resize(gray, (max(gray.shape[1] // width, 1) * width, max(len(gray) // height, 1) * height))
        tiles += list(gray.reshape(-1, height, gray.shape[1] // width, width).swapaxes(1, 2).reshape(-1, height, width))
    return random.Random(0).sample(tiles, min(len(tiles), _MAX_TEXTURES))


def count_required_frames(label: Sequence[object]) -> int:
    """CTC needs a frame for each symbol, and a blank between equal ones."""
    return len(label) + sum(first == second for first, second in zip(label, label[1:], strict=False))


def _read_chunk(samples: Sequence[Sample], shape: InputShape) -> tuple[RealWords, SkippedSamples]:
    collected = RealWords()
    skipped = SkippedSamples()
    rng = random.Random(0)
    for sample in samples:
        if (pixels := skipped.load_pixels(sample)) is None:
            continue
        if sample.text is not None:
            words = [_read_listed_word(convert_to_gray(pixels), normalize_text(sample.text))]
        else:
            gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
            words = [word for item in sample.items if (word := _cut_word(gray, item))]
            collected.textures += _cut_textures(gray, sample.items, rng)
        for word in words:
            left, top, right, bottom = word.crops[0].box
            if not word.text:
                skipped.add("empty labels", sample.image)
            elif (
                count_required_frames(word.text) > shape.compute_width((right - left) / max(bottom - top, 1)) // STRIDE
            ):
                skipped.add("labels too long for their crop", f"{sample.image} ({word.text})")
            else:
                collected.words.append(word)
    return collected, skipped


def _is_column(text: str, width: float, height: float) -> bool:
    """Whether `text` is a vertical column, which the network reads rotated counter-clockwise."""
    return len(text) > 1 and height > 1.3 * width and get_script(text) in EAST_ASIAN


def _read_listed_word(gray: np.ndarray, text: str) -> RealWord:
    if _is_column(text, *gray.shape[::-1]):
        gray = np.ascontiguousarray(np.rot90(gray))
    height, width = gray.shape
    if height > _MAX_TEXT_HEIGHT:
        return RealWord(text, (_cut_upright(gray, get_corners(0, 0, width, height)),))
    return RealWord(text, (Crop(gray, (0, 0, width, height)),))


def _cut_word(gray: np.ndarray, item: Item) -> RealWord | None:
    if item.ignore or not item.text or len(item.polygon) < 4:
        return None
    text = normalize_text(item.text)
    polygon = item.polygon
    if len(polygon) % 2:
        return RealWord(text, (_cut_upright(gray, polygon),))
    if len(polygon) == 4 and _is_column(text, *measure_polygon(polygon)):
        polygon = np.roll(polygon, -1, axis=0)
    length, text_height = measure_polygon(polygon)
    if text_height < _MIN_TEXT_HEIGHT or (length < 0.7 * text_height and len(text) > 2):
        return None
    height = round(min(text_height, _MAX_TEXT_HEIGHT) * (1 + 2 * _CONTEXT_RATIO))
    image = rectify_polygon(gray, polygon, height, (_CONTEXT_RATIO, _CONTEXT_RATIO))
    margin = height * _CONTEXT_RATIO / (1 + 2 * _CONTEXT_RATIO)
    rectified = Crop(image, (margin, margin, image.shape[1] - margin, height - margin))
    box_width, box_height = np.ptp(polygon, axis=0)
    if polygon is item.polygon and (box_width > box_height or len(text) < 3):
        return RealWord(text, (rectified, _cut_upright(gray, polygon)))
    return RealWord(text, (rectified,))


def _cut_upright(gray: np.ndarray, polygon: np.ndarray) -> Crop:
    height = max(np.ptp(polygon[:, 1]), 1)
    low = np.clip(polygon.min(axis=0) - _CONTEXT_RATIO * height, 0, np.subtract(gray.shape[::-1], 1)).astype(int)
    high = np.maximum(polygon.max(axis=0) + _CONTEXT_RATIO * height, low + 1).astype(int)
    window = gray[low[1] : high[1], low[0] : high[0]]
    scale = min(1, _MAX_TEXT_HEIGHT / height)
    image = resize_image(window, max(round(window.shape[1] * scale), 1), max(round(len(window) * scale), 1))
    left, top = ((polygon.min(axis=0) - low) * scale).tolist()
    right, bottom = ((polygon.max(axis=0) - low) * scale).tolist()
    return Crop(image, (left, top, max(right, left + 1), max(bottom, top + 1)))


def _cut_textures(gray: np.ndarray, items: Sequence[Item], rng: random.Random) -> list[np.ndarray]:
    textures = []
    for _ in range(3):
        size = np.array([4, 1]) * rng.randint(24, 130)
        low = np.array([rng.randrange(max(side, 1)) for side in gray.shape[::-1] - size])
        high = low + size
        if not any(
            (item.polygon.max(axis=0) > low).all() and (item.polygon.min(axis=0) < high).all() for item in items
        ):
            textures.append(resize_image(gray[low[1] : high[1], low[0] : high[0]], *TEXTURE_SIZE))
    return textures
