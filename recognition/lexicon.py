"""Replaces each word by the listed entry with the highest CTC probability, in any letter case."""

import math
from collections.abc import Iterable

import numpy as np

from recognition.bidi import reorder_line
from recognition.charset import Charset
from recognition.ctc import Span, score_labels
from recognition.scripts import COMMON, UNKNOWN, get_character_script

_SHORTLIST_SIZE = 60  # entries nearest in spelling, which CTC then ranks
_EXACT_MATCH_PROBABILITY = 0.5  # above it an entry that equals the reading needs no rivals


class Lexicon:
    def __init__(self, entries: Iterable[str], charset: Charset) -> None:
        self._charset = charset
        self._entries: dict[str, str] = {}
        for entry in entries:
            self._entries.setdefault(self._make_key(self._to_visual_order(entry)), entry)
        self._keys = list(self._entries)
        self._mark_classes = np.array(
            [charset.classes[c] for c in charset.characters if get_character_script(c) == COMMON and not c.isalnum()]
        )

    def decode(self, probabilities: np.ndarray, spans: list[Span]) -> list[Span]:
        """Return an entry, as it is listed, for each of the greedy `spans`, or one for all if that is more probable."""
        words = [span if span.text == UNKNOWN else self._match_span(probabilities, span) for span in spans]
        if len(spans) < 2:
            return words
        whole = self._match_span(probabilities, Span(" ".join(span.text for span in spans), 0, 0, len(probabilities)))
        return [whole] if whole.probability >= math.prod(word.probability for word in words) else words

    def _to_visual_order(self, entry: str) -> str:
        return reorder_line(entry) if self._charset.multiscript else entry

    def _make_key(self, text: str) -> str:
        return self._charset.fold(text.upper())

    def _match_span(self, probabilities: np.ndarray, span: Span) -> Span:
        from rapidfuzz import distance, process

        key = self._make_key(span.text)
        if key in self._entries:
            match = self._rank_entries(probabilities, span, [self._entries[key]])
            if match.probability > _EXACT_MATCH_PROBABILITY:
                return match
        nearest = process.extract(key, self._keys, scorer=distance.Levenshtein.distance, limit=_SHORTLIST_SIZE)
        return self._rank_entries(probabilities, span, [self._entries[key] for key, _, _ in nearest])

    def _rank_entries(self, probabilities: np.ndarray, span: Span, entries: list[str]) -> Span:
        """Each letter of the entries gets one column, for both its cases. Marks that an entry lacks count as blanks."""
        frames = probabilities[span.start : span.end]
        class_count = frames.shape[1]
        texts = [self._to_visual_order(entry).lower() for entry in entries]
        column_ids = {letter: index for index, letter in enumerate(sorted(set("".join(texts))), 1)}
        columns = np.zeros((len(frames), len(column_ids) + 1), np.float32)
        columns[:, 0] = frames[:, Charset.BLANK] + frames[:, self._mark_classes[self._mark_classes < class_count]].sum(
            1
        )
        for letter, column_id in column_ids.items():
            classes = {self._charset.classes.get(self._charset.fold(form)) for form in (letter, letter.upper())}
            for index in classes - {None} or {Charset.UNKNOWN_CLASS}:
                if index and index < class_count:
                    columns[:, column_id] += frames[:, index]
        scores = score_labels(columns, [[column_ids[letter] for letter in text] for text in texts])
        return span._replace(text=entries[scores.argmax()], probability=math.exp(min(scores.max(), 0)))
