"""Gives identical glyphs, which share a class, the script of their word, line and image."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from recognition.language_model import NgramModel
from recognition.scripts import (
    ALPHABETS,
    CYRILLIC,
    FULL_WIDTH,
    GREEK,
    HOMOGLYPHS,
    LATIN,
    fold_homoglyphs,
    get_character_script,
)

_FORMS = {script: {name: letter for letter, name in HOMOGLYPHS[script].items()} for script in ALPHABETS}
_TABLES = {script: str.maketrans(forms) for script, forms in _FORMS.items()}
_LETTER_RUN = re.compile("([A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1fff]+)")
_HAN_OR_KANA = "\u3001-\u30ff\u3400-\u9fff"
_NARROW_MARK = f"(?<=[{_HAN_OR_KANA}])[,:;!?()]+|[,;!?()]+(?=[{_HAN_OR_KANA}])"  # slow to compile, and rarely needed
_TO_FULL_WIDTH = str.maketrans({narrow: wide for wide, narrow in FULL_WIDTH.items()})

_PRIOR_COUNTS = {LATIN: 1.0, CYRILLIC: 0.02, GREEK: 0.005}  # added to the letters that settle each script
_LINE_WEIGHT = 30  # of a letter in the same line, relative to one elsewhere in the image
_MAX_CONTEXT_SCORE = 6.0  # a word that is clearly of one script outweighs any context
_MIN_SPELLING_LENGTH = 3
_MIN_LETTER_SCORE = -3.0  # a log-probability for each letter, below which strings are equally unlike words
_WORD_LETTER_SCORE = -2.3  # and above which one is a word, whatever it might be in another script


@lru_cache(4096)
def find_alphabets(letters: str) -> tuple[str, ...]:
    """Return the alphabets that can write the most of these folded `letters`."""
    counts = {script: sum(_fits_alphabet(letter, script) for letter in letters) for script in ALPHABETS}
    return tuple(script for script, count in counts.items() if count == max(counts.values()))


def mixes_alphabets(text: str) -> bool:
    """Whether a run of letters in folded `text` fits no single alphabet."""
    return not text.isascii() and any(
        not _fits_alphabet(letter, find_alphabets(run)[0]) for run in _LETTER_RUN.findall(text) for letter in run
    )


def _fits_alphabet(letter: str, script: str) -> bool:
    return letter in _FORMS[script] or get_character_script(letter) == script


def guess_alphabet(text: str) -> str:
    return find_alphabets(text)[0]


def convert_letters(text: str, script: str) -> str:
    """Write the shared classes of folded `text` in `script`."""
    return text.translate(_TABLES[script]) if script in _TABLES else text


def restore_scripts(
    lines: Sequence[Sequence[str]],
    load_model: Callable[[str], NgramModel | None],
    allowed_scripts: Collection[str] = ALPHABETS,
) -> list[list[str]]:
    """Return the words of an image's `lines` in their own scripts' code points.

    A run of letters that fits several alphabets takes the one that its line and image use, unless it is a word in
    only one of them. Punctuation beside Han or kana becomes full-width.
    """
    split_lines = [[_LETTER_RUN.split(fold_homoglyphs(word)) for word in words] for words in lines]
    line_counts = [_count_settled_letters(words) for words in split_lines]
    image_counts = sum(line_counts, Counter[str]())

    def choose_script(letters: str, counts: Counter[str], is_code: bool) -> str:
        scripts = find_alphabets(letters)
        scripts = tuple(script for script in scripts if script in allowed_scripts) or scripts
        if len(scripts) == 1:
            return scripts[0]
        weights = [_PRIOR_COUNTS[s] + image_counts[s] + _LINE_WEIGHT * counts[s] for s in scripts]
        scores = [max(math.log(weight / max(weights)), -_MAX_CONTEXT_SCORE) for weight in weights]
        if len(letters) >= _MIN_SPELLING_LENGTH and not is_code:
            favorite = scripts[scores.index(0)]
            if _score_spelling(letters, favorite, load_model) < _WORD_LETTER_SCORE * (len(letters) + 1):
                scores = [a + _score_spelling(letters, s, load_model) for a, s in zip(scores, scripts, strict=True)]
        return scripts[scores.index(max(scores))]

    def restore_word(parts: list[str], counts: Counter[str]) -> str:
        is_code = any(map(str.isdigit, "".join(parts[::2])))
        parts[1::2] = [convert_letters(letters, choose_script(letters, counts, is_code)) for letters in parts[1::2]]
        word = "".join(parts)
        if word.isascii():
            return word
        return re.sub(_NARROW_MARK, lambda match: match[0].translate(_TO_FULL_WIDTH), word)

    return [
        [restore_word(parts, counts) for parts in words] for words, counts in zip(split_lines, line_counts, strict=True)
    ]


def _count_settled_letters(split_words: list[list[str]]) -> Counter[str]:
    """Count, by script, the letters of the runs that fit only one alphabet."""
    counts = Counter[str]()
    for parts in split_words:
        for letters in parts[1::2]:
            if len(letters) > 1 and len(scripts := find_alphabets(letters)) == 1:
                counts[scripts[0]] += len(letters)
    return counts


@lru_cache(1024)
def _score_spelling(letters: str, script: str, load_model: Callable[[str], NgramModel | None]) -> float:
    model = load_model(script)
    floor = _MIN_LETTER_SCORE * (len(letters) + 1)
    return max(model.score_words([convert_letters(letters, script).lower()]).item(), floor) if model else floor
