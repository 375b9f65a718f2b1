"""Text comparison rules, for any script."""

import unicodedata
from itertools import groupby

from evaluation.datasets.sample import normalize_text

REPLACEMENT_CHARACTER = "\ufffd"
_OPTIONAL_PUNCTUATION = tuple("!?.:,*\"()·[]/'")


def is_word_character(character: str) -> bool:
    """Return whether `character` is a letter, a number or a combining mark, such as an Indic vowel sign."""
    return unicodedata.category(character)[0] in "LNM"


def fold_case(text: str) -> str:
    return normalize_text(normalize_text(text).casefold())


def fold_text(text: str) -> str:
    """Return `text` case-folded, without spaces, punctuation and symbols. ASCII text keeps only a-z and 0-9.

    U+FFFD stands for an unread letter, so it is kept.
    """
    return "".join(
        character for character in fold_case(text) if is_word_character(character) or character == REPLACEMENT_CHARACTER
    )


def split_words(text: str) -> list[str]:
    """Return the case-folded runs of word characters in `text`."""
    return ["".join(run) for is_word, run in groupby(fold_case(text), is_word_character) if is_word]


def is_competition_match(ground_truth: str, prediction: str) -> bool:
    """ICDAR 2015's rule: case is ignored, and `ground_truth` may lose one punctuation mark at either end."""
    ground_truth = normalize_text(ground_truth.upper())
    starts = {0, int(ground_truth.startswith(_OPTIONAL_PUNCTUATION))}
    ends = {len(ground_truth), len(ground_truth) - ground_truth.endswith(_OPTIONAL_PUNCTUATION)}
    accepted = {ground_truth[start:end] or ground_truth for start in starts for end in ends}
    return normalize_text(prediction.upper()) in accepted


def is_folded_match(ground_truth: str, prediction: str) -> bool:
    """Compare by `fold_text`. A `ground_truth` that folds to nothing, such as "€", needs `is_competition_match`."""
    folded = fold_text(ground_truth)
    return folded == fold_text(prediction) if folded else is_competition_match(ground_truth, prediction)
