"""A unigram model of words, for the scripts that have no spaces. A text's probability sums over its segmentations."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

_MAX_WORD_LENGTH = 8
_LEVELS_PER_BIT = 4
_SPELLED_WEIGHT = 0.05  # of a character's frequency, as a word of its own: names are spelled out that way
_MIN_PROBABILITY = 1e-7  # of a letter
_MARK_PROBABILITY = 1e-3  # of a digit, a mark or any other ASCII character


def get_word_model_name(script: str) -> str:
    """Chinese and Japanese share a model, since a word in Han alone may be either."""
    return f"spelling-{'Hani' if script == 'Jpan' else script}-words.npz"


class WordModel(NamedTuple):
    """Arrays take a fifth of a dictionary's memory."""

    words: np.ndarray  # str, sorted
    levels: np.ndarray  # uint8, like words: negative log-probabilities, in 1 / _LEVELS_PER_BIT bits

    @classmethod
    def fit(cls, frequencies: Mapping[str, float]) -> "WordModel":
        total = sum(frequencies.values())
        probabilities: dict[str, float] = defaultdict(float)
        for word, frequency in frequencies.items():
            if len(word) <= _MAX_WORD_LENGTH:
                probabilities[word] += frequency / total
            for character in word:
                probabilities[character] += _SPELLED_WEIGHT * frequency / total
        words = sorted(probabilities)
        levels = -_LEVELS_PER_BIT * np.log2([probabilities[word] for word in words])
        return cls(np.array(words), levels.round().clip(0, 255).astype(np.uint8))

    @classmethod
    def load(cls, path: Path) -> "WordModel":
        try:
            with np.load(path) as stored:
                return cls(stored["words"], stored["levels"])
        except Exception as error:  # NumPy passes on whatever the zip reader raises.
            raise ValueError(f"{path} cannot be loaded: {error}") from error

    def save(self, file: BinaryIO) -> None:
        np.savez_compressed(file, words=self.words, levels=self.levels)

    def score_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the log-probabilities (len(texts),)."""
        lengths = range(1, self.words.itemsize // 4 + 1)
        parts = {text[start : start + length] for text in texts for start in range(len(text)) for length in lengths}
        queries = np.array(list(parts), self.words.dtype)
        indices = np.searchsorted(self.words[:-1], queries)
        indices = indices[self.words[indices] == queries]
        probabilities = np.exp2(self.levels[indices] / -_LEVELS_PER_BIT)
        known = dict(zip(self.words[indices].tolist(), probabilities.tolist(), strict=True))
        return np.array([_sum_segmentations(text, known) for text in texts])


def _sum_segmentations(text: str, probabilities: Mapping[str, float]) -> float:
    scores = [0.0]  # the log-probability of each prefix
    for end, character in enumerate(text, 1):
        is_letter = not character.isascii() and (character.isalpha() or character in probabilities)
        total = _MIN_PROBABILITY if is_letter else _MARK_PROBABILITY
        for start in range(max(end - _MAX_WORD_LENGTH, 0), end):
            if probability := probabilities.get(text[start:end]):
                total += probability * math.exp(scores[start] - scores[-1])
        scores.append(scores[-1] + math.log(total))
    return scores[-1]
