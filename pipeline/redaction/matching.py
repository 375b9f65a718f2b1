"""Selects the words that a regular expression touches, or might touch if the uncertain ones were misread."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from pipeline.redaction.config import RedactionConfig
from pipeline.result import Line, Word

_UNKNOWN = "\ufffd"


class Pattern(NamedTuple):
    exact: regex.Pattern[str]
    wildcard: regex.Pattern[str]
    """The same expression, for which U+FFFD in the text is any character or none."""


def compile_pattern(expression: str) -> Pattern:
    """Compile a regular expression in the syntax of Python's `re`, or raise `ValueError`."""
    if not expression:
        raise ValueError("match must not be empty: it would cover no word")
    expression = unicodedata.normalize("NFC", expression)
    try:
        exact = regex.compile(expression)
        comment_end = "\n" if exact.flags & regex.VERBOSE else ""
        return Pattern(exact, regex.compile(f"(?:{expression}{comment_end}){{s,i:[{_UNKNOWN}]}}", exact.flags))
    except regex.error as error:
        raise ValueError(f"match is not a valid regular expression: {expression!r}: {error}") from error


def is_uncertain(word: Word, config: RedactionConfig) -> bool:
    return word.confidence < config.min_confidence or not word.text or _UNKNOWN in word.text


def select_matches(cells: Sequence[Line], pattern: Pattern, config: RedactionConfig) -> list[Word]:
    """Return the words of the row `cells` that a match touches. An uncertain word may stand for any part of one."""
    words = [word for cell in cells for word in cell.words]
    texts = [word.text or _UNKNOWN for word in words]
    masked_texts = [
        _UNKNOWN * (len(text) + config.extra_characters) if is_uncertain(word, config) else text
        for word, text in zip(words, texts, strict=True)
    ]
    # Plain text shows a tab between cells, where the image shows a space: a pattern may have either.
    tabbed = [separator for cell in cells for separator in " " * (len(cell.words) - 1) + "\t"]
    selected: set[int] = set()
    try:
        for separators in {" " * len(words), "".join(tabbed)}:
            selected |= _find_touched(pattern.exact, texts, separators, config.match_timeout)
            if masked_texts != texts:
                selected |= _find_touched(pattern.wildcard, masked_texts, separators, config.match_timeout)
    except TimeoutError:
        return words
    return [words[index] for index in sorted(selected)]


def _find_touched(pattern: regex.Pattern[str], texts: list[str], separators: str, timeout: float) -> set[int]:
    """Return the indices of the `texts` that share a character with a match, when joined by `separators`."""
    row_text = "".join(text + separator for text, separator in zip(texts, separators, strict=False))[:-1]
    is_matched = bytearray(len(row_text))
    for match in pattern.finditer(row_text, overlapped=True, timeout=timeout):
        is_matched[match.start() : match.end()] = b"\1" * len(match[0])
    starts = accumulate((len(text) + 1 for text in texts), initial=0)
    return {
        index
        for index, (text, start) in enumerate(zip(texts, starts, strict=False))
        if any(is_matched[start : start + len(text)])
    }
