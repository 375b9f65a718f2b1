"""Compares and joins the readings of a line in different frames."""

from collections.abc import Callable, Iterable
from difflib import Match, SequenceMatcher

from rapidfuzz import fuzz

from pipeline.result import Line
from pipeline.tracking.config import TrackingConfig


def normalize_text(text: str | None) -> str:
    """Return the letters and digits of `text`, case folded."""
    return "".join(filter(str.isalnum, (text or "").casefold()))


def find_common_block(first: str, second: str) -> Match:
    """Return the longest common substring, as its start `a` in `first`, its start `b` in `second`, and its `size`."""
    return SequenceMatcher(None, first, second, autojunk=False).find_longest_match()


def is_text_changed(
    first: Line, second: Line, min_confidence: float, combine: Callable[[Iterable[bool]], bool] = all
) -> bool:
    """Return whether each line has a word, read with `min_confidence`, that the other lacks; with `any`, either."""
    return combine(
        any(word.confidence >= min_confidence and normalize_text(word.text) not in other_text for word in line.words)
        for line, other_text in ((first, normalize_text(second.text)), (second, normalize_text(first.text)))
    )


def is_text_scrolled(first: str, second: str, is_cropped: bool, config: TrackingConfig) -> bool:
    """Return whether the end of one text is the start of the other, as when a long line passes through the frame.

    If either `is_cropped`, one may also be a part of the other, as when the line enters or leaves the frame.
    """
    if first == second:
        return False
    is_resized = config.min_scroll_overlap <= min(len(first), len(second)) < max(len(first), len(second)) - 1
    if is_cropped and is_resized and fuzz.partial_ratio(first, second) >= 100 * config.min_distant_similarity:
        return True
    block = find_common_block(first, second)
    shift = block.a - block.b
    leading, trailing = (first, second) if shift > 0 else (second, first)
    shared = leading[abs(shift) :]
    return (
        shift != 0
        and max(config.min_scroll_overlap, min(len(first), len(second)) / 2) <= len(shared) < len(trailing)
        and fuzz.ratio(shared, trailing[: len(shared)]) >= 100 * config.min_distant_similarity
    )


def stitch_texts(stitched: str, text: str, config: TrackingConfig) -> str:
    """Return `stitched`, extended by whatever `text` adds at either end."""
    start, text_start, size = find_common_block(stitched, text)
    if size < config.min_scroll_overlap:
        return max(stitched, text, key=len)
    prefix = max(stitched[:start], text[:text_start], key=len)
    return prefix + max(text[text_start:], stitched[start:], key=len)
