"""Converts between logical order and the left-to-right order of glyphs. Each conversion is its own inverse."""

import re
from collections.abc import Sequence
from itertools import groupby

_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3]")
_DIGITS = "0-9\u0660-\u0669\u06f0-\u06f9"
_LEFT_TO_RIGHT = "A-Za-z\u00c0-\u052f"
_LEFT_TO_RIGHT_LETTER = re.compile(f"[{_LEFT_TO_RIGHT}]")
_LEFT_TO_RIGHT_RUN = re.compile(f"[{_DIGITS}{_LEFT_TO_RIGHT}]+(?:[.:/,-][{_DIGITS}{_LEFT_TO_RIGHT}]+)*")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


def is_right_to_left(text: str) -> bool:
    """Whether `text` has right-to-left letters, and at least half as many as left-to-right ones."""
    if text.isascii():
        return False
    letter_count = len(_RIGHT_TO_LEFT.findall(text))
    return letter_count > 0 and 2 * letter_count >= len(_LEFT_TO_RIGHT_LETTER.findall(text))


def reorder_characters(word: str) -> str:
    """Reverse a word that has right-to-left letters, except for the numbers and Latin letters in it."""
    if not _RIGHT_TO_LEFT.search(word):
        return word
    return _LEFT_TO_RIGHT_RUN.sub(lambda match: match[0][::-1], word[::-1].translate(_MIRRORED))


def order_words(words: Sequence[str]) -> list[int]:
    """Return the indices of a line's `words` in the other order."""
    text = "".join(words)
    if not _RIGHT_TO_LEFT.search(text):
        return list(range(len(words)))
    right_to_left = is_right_to_left(text)

    def is_embedded(index: int) -> bool:
        if _RIGHT_TO_LEFT.search(words[index]):
            return not right_to_left
        return right_to_left and bool(_LEFT_TO_RIGHT_LETTER.search(words[index]))

    runs = [list(run)[:: -1 if embedded else 1] for embedded, run in groupby(range(len(words)), is_embedded)]
    return [index for run in runs for index in run][:: -1 if right_to_left else 1]


def reorder_line(text: str) -> str:
    words = text.split(" ")
    return " ".join(reorder_characters(words[index]) for index in order_words(words))
