"""Adds up the most probable readings of several variants of one crop, word by word, and rescores them."""

import math
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from recognition.charset import Charset
from recognition.ctc import Span, decode_beam
from recognition.hypothesis import Hypothesis
from recognition.rescoring import Rescorer

CLEAR_PROBABILITY = 0.95  # above it a word has no alternatives
_BEAM_WIDTH = 24
_UNLISTED_WEIGHT = 0.3  # of the readings that the search left out


class _Entry(NamedTuple):
    hypothesis: Hypothesis
    words: list[dict[str, float]]  # each one's readings, and their probabilities


class HypothesisPool:
    def __init__(self, charset: Charset, rescorer: Rescorer | None) -> None:
        self._charset = charset
        self._rescorer = rescorer
        # Hypotheses add up only if they have the same rotation and word count.
        self._groups: dict[tuple[int, int], list[_Entry]] = {}
        self._winners: dict[tuple[int, int], tuple[float, Hypothesis]] = {}

    def add(self, hypothesis: Hypothesis) -> Hypothesis:
        """Return the words that now win, in the hypothesis that shows them best."""
        key = (hypothesis.rotation, len(hypothesis.spans))
        group = self._groups.setdefault(key, [])
        group.append(_Entry(hypothesis, [self._list_readings(hypothesis, span) for span in hypothesis.spans]))
        words = [self._select_reading(group, index) for index in range(len(hypothesis.spans))]

        def compute_support(entry: _Entry) -> float:
            return math.prod(known.get(text, 0) + 1e-9 for known, (text, _) in zip(entry.words, words, strict=True))

        best = max(group, key=compute_support).hypothesis
        spans = [Span(*word, span.start, span.end) for word, span in zip(words, best.spans, strict=True)]
        best = best._replace(spans=spans)
        self._winners[key] = best.score * sum(entry.hypothesis.score for entry in group), best
        return max(self._winners.values(), key=itemgetter(0))[1]

    def _list_readings(self, hypothesis: Hypothesis, span: Span) -> dict[str, float]:
        if span.probability > CLEAR_PROBABILITY:
            return {span.text: span.probability}
        frames = hypothesis.probabilities[span.start : span.end].copy()
        space = self._charset.classes[" "]
        frames[:, Charset.BLANK] += frames[:, space]
        frames[:, space] = 0
        if self._charset.multiscript:
            frames[:, Charset.ROTATED_CLASS] = 0
        labels = decode_beam(frames, _BEAM_WIDTH)
        readings = {self._charset.decode(label): probability for label, probability in labels.items() if label}
        return readings or {span.text: span.probability}

    def _select_reading(self, group: list[_Entry], index: int) -> tuple[str, float]:
        totals: dict[str, float] = {}
        for entry in group:
            for text, probability in entry.words[index].items():
                totals[text] = totals.get(text, 0) + probability
        texts = sorted(totals, key=totals.__getitem__, reverse=True)[: 2 * _BEAM_WIDTH]
        if len(texts) == 1:
            return texts[0], totals[texts[0]] / len(group)
        weights = np.array([totals[text] for text in texts])
        unlisted = _UNLISTED_WEIGHT * max(len(group) - weights.sum(), 1e-9)
        if self._rescorer:
            clearest = max((entry.hypothesis.spans[index] for entry in group), key=lambda span: span.probability)
            weights *= np.exp(self._rescorer.score_readings(texts, clearest.text).clip(-50, 50))
        return texts[weights.argmax()], float(weights.max() / (weights.sum() + unlisted))
