"""The units of layout analysis: lines, divided at gaps that are wide enough to be a gutter."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean, median_low

import numpy as np

from ocrbase.geometry import fit_rectangle, get_direction
from pipeline.reading_order.config import CONFIG
from pipeline.result import Line, Word
from recognition.scripts import UNSPACED, get_script

_SHORT_LETTERS = frozenset("acegmnopqrsuvwxyz .,:;")
_DESCENDERS = frozenset("gjpqyQ()[]|@,;")
_SENTENCE_ENDS = tuple(".!?:;。！？।؟")
_CLOSING_MARKS = "\"')”’»」"
_X_HEIGHT = 0.53  # this and the next two are fractions of the font size
_ASCENT = 0.21
_DESCENT = 0.21


@dataclass(frozen=True)
class Segments:
    """A table with a row for each segment. Arrays have the shape (segment_count,) unless stated."""

    line_indices: list[int]
    word_ranges: list[tuple[int, int]]
    corners: np.ndarray
    """complex (segment_count, 4): x + iy, clockwise from the text's own top left."""
    font_sizes: np.ndarray
    space_widths: np.ndarray
    """The median gap between words, or 0."""
    word_counts: np.ndarray
    first_word_widths: np.ndarray
    is_numeric: np.ndarray
    is_label: np.ndarray
    starts_lowercase: np.ndarray
    starts_uppercase: np.ndarray
    ends_sentence: np.ndarray
    right_to_left_votes: np.ndarray
    """The count of right-to-left letters less that of left-to-right ones."""


def split_lines(lines: Sequence[Line]) -> Segments:
    line_indices = []
    word_ranges = []
    space_widths = []
    parts = []
    for line_index, line in enumerate(lines):
        gaps = _measure_word_gaps(line)
        space_width = median_low(gaps) if len(gaps) > 1 else 0.0
        height = abs(complex(*line.quad[3]) - complex(*line.quad[0]))
        min_gap = max(CONFIG.min_gutter_width * height, CONFIG.min_split_ratio * space_width)
        cuts = [index for index, gap in enumerate(gaps, 1) if gap > min_gap and len(gaps) > 1]
        for start, end in pairwise([0, *cuts, len(line.words)]):
            line_indices.append(line_index)
            word_ranges.append((start, end))
            space_widths.append(space_width)
            parts.append(slice_line(line, start, end))
    corners = np.array([part.quad for part in parts], float) @ [1, 1j]
    widths = np.abs(corners[:, 1] - corners[:, 0])
    heights = np.maximum(np.abs(corners[:, 3] - corners[:, 0]), 1)
    texts = [part.text or "" for part in parts]
    word_counts = np.array(
        [max(len(part.words), len(text.split()), 1) for part, text in zip(parts, texts, strict=True)]
    )
    is_unspaced = np.array([not text or get_script(text) in UNSPACED for text in texts])
    word_counts = np.maximum(word_counts, is_unspaced * widths / (CONFIG.word_width * heights))
    first_word_fractions = np.array([(text + " ").index(" ") / (len(text) or 1) for text in texts])
    return Segments(
        line_indices=line_indices,
        word_ranges=word_ranges,
        corners=corners,
        font_sizes=heights / [_estimate_height_fraction(text) for text in texts],
        space_widths=np.array(space_widths),
        word_counts=word_counts,
        first_word_widths=widths * np.where(is_unspaced, 1 / word_counts, first_word_fractions),
        is_numeric=np.array([sum(map(str.isdigit, text)) >= max(sum(map(str.isalpha, text)), 1) for text in texts]),
        is_label=np.array([text.endswith((":", "：")) for text in texts]),
        starts_lowercase=np.array([text[:1].islower() for text in texts]),
        starts_uppercase=np.array([text[:1].isupper() for text in texts]),
        ends_sentence=np.array([text.rstrip(_CLOSING_MARKS).endswith(_SENTENCE_ENDS) for text in texts]),
        right_to_left_votes=np.array([_count_direction_votes(text) for text in texts]),
    )


def slice_line(line: Line, start: int, end: int) -> Line:
    """Return the line made of `line.words[start:end]`."""
    words = line.words[start:end]
    return line if len(words) == len(line.words) else _replace_words(line, words)


def join_lines(lines: Sequence[Line]) -> Line:
    """Return one line with the words of `lines`, and the direction and source of the longest."""
    if len(lines) == 1:
        return lines[0]
    longest = max(lines, key=lambda line: len(line.text or ""))
    return _replace_words(longest, tuple(word for line in lines for word in line.words))


def _replace_words(line: Line, words: tuple[Word, ...]) -> Line:
    points = np.array([word.quad for word in words], float).reshape(-1, 2)
    quad = fit_rectangle(points, get_direction(np.array(line.quad, float))).tolist()
    if line.text is None:
        return replace(line, quad=quad, words=words)
    text = " ".join(word.text or "" for word in words)
    confidence = fmean(word.confidence for word in words)
    script = line.script and get_script(text)
    return replace(line, quad=quad, words=words, confidence=confidence, text=text, script=script)


def _measure_word_gaps(line: Line) -> list[float]:
    """Return the distance along the line between consecutive words; none if their order is not monotonic."""
    direction = complex(*line.quad[1]) - complex(*line.quad[0]) or 1
    direction /= abs(direction)
    spans = [[(complex(*point) / direction).real for point in word.quad[:2]] for word in line.words]
    if spans not in (sorted(spans), sorted(spans, reverse=True)):
        return []
    return [max(second[0] - first[1], first[0] - second[1]) for first, second in pairwise(spans)]


def _estimate_height_fraction(text: str) -> float:
    """Return the height of a tight box around `text`, as a fraction of the font size."""
    if not text or not text.isascii():
        return _X_HEIGHT + _ASCENT + _DESCENT / 2
    return _X_HEIGHT + _ASCENT * (not _SHORT_LETTERS.issuperset(text)) + _DESCENT * (not _DESCENDERS.isdisjoint(text))


def _count_direction_votes(text: str) -> int:
    classes = list(map(unicodedata.bidirectional, text))
    return classes.count("R") + classes.count("AL") - classes.count("L")
