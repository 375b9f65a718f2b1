"""Character n-gram models of words, one for each script. They give any string a probability."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from recognition.scripts import LATIN

_ORDER = 6
_MIN_PROBABILITY = 0.002  # added to every letter's
_HASH_MULTIPLIER = np.uint32(2654435761)
_STORED_NAMES = ("letters", "keys", "own", "rest")


def get_model_name(script: str) -> str:
    """Model formats 2 and 3 have the first of these files alone, whatever its script."""
    return "spelling.npz" if script == LATIN else f"spelling-{script}.npz"


class NgramModel(NamedTuple):
    """P(letter | context) = discounted[context + letter] + backoff[context] * P(letter | context[1:])."""

    letters: np.ndarray  # code points
    keys: np.ndarray  # uint32: the n-grams' hashes, sorted
    discounted: np.ndarray  # float16, like keys
    backoff: np.ndarray  # float16, like keys

    @classmethod
    def load(cls, path: Path) -> "NgramModel":
        try:
            with np.load(path) as stored:
                return cls(*(stored[name] for name in _STORED_NAMES))
        except Exception as error:  # NumPy passes on whatever the zip reader raises.
            raise ValueError(f"{path} cannot be loaded: {error}") from error

    def save(self, file: BinaryIO) -> None:
        np.savez(file, **dict(zip(_STORED_NAMES, self, strict=True)))  # type: ignore[arg-type]

    @classmethod
    def fit(cls, words: Sequence[str], counts: np.ndarray) -> "NgramModel":
        """From lower-case `words` and their `counts` (len(words),), each at least 1."""
        hashes, word_ids = _hash_ngrams(words)
        keys, indices = np.unique(hashes, return_inverse=True)
        indices = indices.reshape(hashes.shape)
        is_predicted = word_ids >= 0
        ngrams = indices[1:, is_predicted].ravel()
        contexts = np.zeros(len(keys), int)
        contexts[ngrams] = np.roll(indices[:-1], 1, axis=1)[:, is_predicted].ravel()
        ngram_counts = np.bincount(ngrams, np.tile(counts[word_ids[is_predicted]], _ORDER), len(keys))
        discounted = np.maximum(ngram_counts - 0.7 * ngram_counts**0.3, 0)
        totals = np.bincount(contexts, ngram_counts, len(keys)) + 1e-9
        backoff = 1 - np.bincount(contexts, discounted, len(keys)) / totals
        letters = np.array(sorted(map(ord, set("".join(words)))))
        return cls(letters, keys, (discounted / totals[contexts]).astype(np.float16), backoff.astype(np.float16))

    def score_words(self, words: Sequence[str]) -> np.ndarray:
        """Return the log-probabilities (len(words),) of lower-case `words`."""
        if not words:
            return np.zeros(0)
        hashes, word_ids = _hash_ngrams(words)
        indices = np.searchsorted(self.keys[:-1], hashes)
        is_known = self.keys[indices] == hashes
        discounted = np.where(is_known, self.discounted[indices], 0)[:, 1:]
        backoff = np.where(is_known, self.backoff[indices], 1)[:, :-1]
        probabilities = np.full(len(word_ids) - 1, 1 / (len(self.letters) + 1))
        for order in range(1, _ORDER + 1):
            probabilities = discounted[order] + backoff[order - 1] * probabilities
        return np.bincount(word_ids[1:] + 1, np.log(probabilities + _MIN_PROBABILITY))[1:]


def _hash_ngrams(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each letter and end of word: the hashes of the 0 to `_ORDER` characters that end there, and its word's index.

    Each word is led by a start mark, whose index is -1. No n-gram reaches back past it.
    """
    codes = np.frombuffer("".join(f"\x01{word}\x02" for word in words).encode("utf-32-le"), np.uint32)
    is_start = codes == 1
    hashes = np.zeros((_ORDER + 1, len(codes)), np.uint32)
    previous = np.zeros_like(codes)
    for order in range(1, _ORDER + 1):
        previous[1:] = hashes[order - 1, :-1]
        previous[is_start] = order
        mixed = (previous + codes) * _HASH_MULTIPLIER
        hashes[order] = mixed ^ (mixed >> 15)
    return hashes, np.where(is_start, -1, is_start.cumsum() - 1)
