"""Combines the readings of one line in many frames, by a weighted vote on each word."""

import re
from collections import defaultdict
from heapq import nlargest
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from pipeline.result import Line
from pipeline.tracking.config import TrackingConfig
from pipeline.tracking.texts import find_common_block, stitch_texts

_MIN_WEIGHT = 1e-6


class Consensus(NamedTuple):
    text: str
    script: str | None
    confidence: float


class _Reading(NamedTuple):
    """The frames that read one text."""

    line: Line
    """The most confident of them."""
    word_weights: np.ndarray
    """float64 (word_count,): each word's votes."""
    weight: float
    uncropped_weight: float
    weighted_confidence: float


class ReadingPool:
    """The distinct readings of a track. Its size is bounded, however long the track lasts."""

    def __init__(self, config: TrackingConfig) -> None:
        self._config = config
        self._readings: dict[str, _Reading] = {}
        self._stitched = ""  # the cropped readings, joined

    def add_line(self, line: Line, is_cropped: bool) -> None:
        """Add one frame's vote. `is_cropped` says that the line may continue outside the frame."""
        config = self._config
        text = " ".join(part for word in line.words for part in (word.text or "").split())
        if is_cropped and text not in self._stitched:
            self._stitched = stitch_texts(self._stitched, text, config)
        factor = config.cropped_weight if is_cropped else 1.0
        confidences = np.array([word.confidence for word in line.words for _ in (word.text or "").split()])
        word_weights = factor * confidences**config.confidence_exponent + _MIN_WEIGHT
        weight = factor * line.confidence**config.confidence_exponent + _MIN_WEIGHT
        self._add_reading(
            text, _Reading(line, word_weights, weight, weight * (not is_cropped), weight * line.confidence)
        )

    def add_pool(self, other: "ReadingPool") -> None:
        for text, reading in other._readings.items():
            self._add_reading(text, reading)

    def has_capacity(self) -> bool:
        """Return whether a scrolling line may grow further."""
        return len(self._stitched) < self._config.max_scroll_length

    def get_leading_line(self) -> Line:
        """Return the reading with the most votes."""
        return max(self._readings.values(), key=lambda reading: reading.weight).line

    def compute_consensus(self) -> Consensus:
        """Align the readings to the most central one, and choose each of its words from their aligned parts."""
        readings = self._select_readings()
        total_weight = sum(reading.weight for reading in readings.values())
        confidence = sum(reading.weighted_confidence for reading in readings.values()) / total_weight
        readings = {text: reading for text, reading in readings.items() if text} or readings
        candidates = [*readings, *filter(None, [" ".join(self._stitched.split())])]
        pivot = min(candidates, key=lambda text: self._compute_cost(text, readings))
        votes = [defaultdict(float, {word: 0.0}) for word in pivot.split()]
        for text, reading in readings.items():
            word_indices = np.cumsum([character == " " for character in text], dtype=int)
            for word_votes, (start, end) in zip(
                votes, _align_words(pivot, text, not reading.uncropped_weight), strict=True
            ):
                if part := text[start:end].strip():
                    word_votes[part] += reading.word_weights[word_indices[start:end]].mean()
        consensus = " ".join(max(word_votes, key=word_votes.__getitem__) for word_votes in votes)
        return Consensus(consensus, readings.get(consensus, next(iter(readings.values()))).line.script, confidence)

    def _add_reading(self, text: str, reading: _Reading) -> None:
        if previous := self._readings.get(text):
            reading = _Reading(
                max(previous.line, reading.line, key=lambda line: line.confidence),
                previous.word_weights + reading.word_weights,
                previous.weight + reading.weight,
                previous.uncropped_weight + reading.uncropped_weight,
                previous.weighted_confidence + reading.weighted_confidence,
            )
        self._readings[text] = reading
        if len(self._readings) > 2 * self._config.max_readings:
            self._readings = self._select_readings()

    def _select_readings(self) -> dict[str, _Reading]:
        return dict(nlargest(self._config.max_readings, self._readings.items(), key=lambda item: item[1].weight))

    def _compute_cost(self, candidate: str, readings: dict[str, _Reading]) -> float:
        """Return the weighted edit distance from `candidate` to all readings.

        Text missing from a reading's ends is weak evidence against it, and none if the reading was cropped.
        """
        cost = 0.0
        for text, reading in readings.items():
            start, end = _find_window(candidate, text, not reading.uncropped_weight)
            omitted = len(candidate) - (end - start)
            cost += reading.weight * Levenshtein.distance(candidate[start:end], text)
            cost += reading.uncropped_weight * self._config.omission_weight * omitted
        return cost


def _find_window(pivot: str, text: str, is_cropped: bool) -> tuple[int, int]:
    """Return the (start, end) of the part of `pivot` that `text` shows: whole words, unless it `is_cropped`."""
    if len(text) >= len(pivot):
        return 0, len(pivot)
    block = find_common_block(pivot, text)
    start = min(max(block.a - block.b, 0), len(pivot) - len(text))
    end = start + len(text)
    if not is_cropped:
        start = min((word.start() for word in re.finditer(r"\S+", pivot)), key=lambda index: abs(index - start))
        ends = (word.end() for word in re.finditer(r"\S+", pivot) if word.end() > start)
        end = min(ends, key=lambda index: abs(index - end))
    # If `text` lacks characters in its middle, a wider window fits it better.
    windows = (start, end), (0, end), (start, len(pivot)), (0, len(pivot))
    return min(windows, key=lambda window: Levenshtein.distance(pivot[slice(*window)], text))


def _align_words(pivot: str, text: str, is_cropped: bool) -> list[tuple[int, int]]:
    """Return the (start, end) of the part of `text` that aligns with each word of `pivot`; empty if it is cropped."""
    start, end = _find_window(pivot, text, is_cropped)
    positions = [0] * start  # in `text`, of each character of `pivot`
    for operation in Levenshtein.opcodes(pivot[start:end], text):
        step = operation.tag != "delete"
        positions += [operation.dest_start + step * offset for offset in range(operation.src_end - operation.src_start)]
    positions += [len(text)] * (len(pivot) + 1 - end)
    return [
        (positions[word.start() - 1] if word.start() else 0, positions[word.end()])
        if start <= word.start() and word.end() <= end
        else (0, 0)
        for word in re.finditer(r"\S+", pivot)
    ]
