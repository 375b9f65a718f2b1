"""Batches of rendered and real words for the recognizer."""

import random
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import cv2
import numpy as np

from pipeline.training.recognizer.data import RealWord, count_required_frames
from pipeline.training.synthesis.words import OVERSAMPLING, WIDTHS, Example, Style, WordSynthesizer
from recognition.charset import ROTATED, Charset
from recognition.inputs import STRIDE, InputShape
from recognition.scripts import UNKNOWN

_TYPICAL_WIDTH = 100  # of a word, in pixels
_BLANK_FRACTION = 0.008  # of rendered examples that show no text
_UPSIDE_DOWN_FRACTION = 0.022
_SIDEWAYS_FRACTION = 0.008
_ROTATION_SYMMETRIC = set("0689ONSHIXZMWosnuxzlpdbq1-.:/ ")  # still characters when they are upside down
_REAL_SEVERITY = 0.5


class ExampleSampler:
    """Draws rendered and real examples. A larger set is drawn more often, but less than in proportion.

    By default `rendered_fraction` falls as real words grow in number.
    """

    def __init__(
        self,
        synthesizer: WordSynthesizer | None,
        sets: Sequence[Sequence[RealWord]],
        shape: InputShape,
        rendered_fraction: float | None = None,
    ) -> None:
        self._synthesizer = synthesizer
        self._sets = sets
        self._shape = shape
        self._weights = list(accumulate(len(words) ** 0.65 for words in sets))
        default_fraction = max(0.45, 0.8 - sum(map(len, sets)) / 160_000)
        self._rendered_fraction = (rendered_fraction or default_fraction) if sets else 1
        marks = set(string.punctuation)
        self._omits_punctuation = [np.mean([not marks.isdisjoint(w.text) for w in words]) < 0.01 for words in sets]

    def sample_upright(self, rng: random.Random) -> Example:
        if self._synthesizer and rng.random() < self._rendered_fraction:
            example = self._synthesizer(rng)
            if rng.random() < _BLANK_FRACTION:
                return Example(np.zeros_like(example.image), "", Style.SCENE, 1)
            return example
        [index] = rng.choices(range(len(self._sets)), cum_weights=self._weights)
        word = rng.choice(self._sets[index])
        omits_punctuation = bool(self._omits_punctuation[index]) and word.text.isalnum()
        return Example(word.augment(self._shape, rng), word.text, Style.REAL, _REAL_SEVERITY, omits_punctuation)

    def __call__(self, rng: random.Random) -> Example:
        """A few examples are rotated, and labelled as such, which teaches the reader to turn them back."""
        example = self.sample_upright(rng)
        kind = rng.random()
        if kind < _UPSIDE_DOWN_FRACTION and len(set(example.text) - _ROTATION_SYMMETRIC) > (len(example.text) < 3):
            return example._replace(image=cv2.flip(example.image, -1), text=ROTATED)
        if kind > 1 - _SIDEWAYS_FRACTION and len(example.text) > 1:
            size = (round(rng.choice(WIDTHS[:2]) * OVERSAMPLING), len(example.image))
            sideways = np.rot90(example.image, rng.choice([1, 3]))
            return example._replace(image=cv2.resize(sideways, size, interpolation=cv2.INTER_AREA), text=ROTATED)
        return example


def generate_batches(
    sampler: ExampleSampler, charset: Charset, size: int, rng: random.Random
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield examples of one width, with about as many pixels as `size` typical words.

    A batch is images uint8 (n, rows, columns), labels int (n, length) padded with blanks, styles int (n,),
    severities float32 (n,) and omits_punctuation bool (n,).
    """
    buckets: dict[int, list[tuple[Example, list[int]]]] = defaultdict(list)
    while True:
        example = sampler(rng)
        label = charset.encode(UNKNOWN if example.text == ROTATED and not charset.multiscript else example.text)
        width = round(example.image.shape[1] / OVERSAMPLING)
        if count_required_frames(label) > width // STRIDE:
            continue
        bucket = buckets[width]
        bucket.append((example, label))
        if len(bucket) >= max(size * _TYPICAL_WIDTH // max(width, 0.8 * _TYPICAL_WIDTH), 4):
            examples, labels = zip(*buckets.pop(width), strict=True)
            padded = np.zeros((len(labels), max(*map(len, labels), 1)), np.int64)
            for row, classes in zip(padded, labels, strict=True):
                row[: len(classes)] = classes
            images, _, styles, severities, omissions = zip(*examples, strict=True)
            yield np.stack(images), padded, np.array(styles), np.array(severities, np.float32), np.array(omissions)
