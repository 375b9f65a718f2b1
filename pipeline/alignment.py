"""Reads a detected line: crops it, turns it upright, and aligns the words that CTC reads with the detected ones."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from detection.types import Line
from ocrbase.geometry import (
    convert_to_quad,
    fit_rectangle,
    get_axes,
    get_direction,
    interpolate_edges,
    measure_polygon,
    rectify_polygon,
)
from recognition.scripts import UNKNOWN, UNSPACED, count_letters, get_script
from recognition.transcript import Token, Transcript, compute_log_odds

CropReader = Callable[..., Transcript]  # `Recognizer.read`, with its constraints bound


@dataclass(frozen=True)
class AlignmentConfig:
    """Lengths are in text heights."""

    crop_height: int = 32  # in pixels
    end_margin: float = 0.18
    side_margin: float = 0.09
    max_straight_height: float = 1.35  # of the rectangle around words that are read together
    min_steep_sine: float = 0.85  # of a line's direction, above which its letters may be stacked upright
    min_log_odds: float = 1.0  # from both stages, of a line that is kept
    min_marked_probability: float = 0.94  # the detector's, of a line that is kept as UNKNOWN if it is illegible
    min_legible_confidence: float = 0.1  # of a word, below which its reading is a guess
    max_word_letters: int = 8  # a longer word's confidence is scaled to this many letters for that test
    short_text_weight: float = 0.6  # of a reading with one or two letters, as evidence of text
    marks_weight: float = 0.25  # likewise with none
    unknown_script_weight: float = 0.6
    word_confidence: float = 0.85  # at which a line's reading stands for one detected word
    joined_confidence: float = 0.97  # and for several
    lost_character_factor: float = 0.3  # on a reading in parts, for each character that it lacks
    max_gap_distance: float = 0.45  # from a space that is read to the detected gap that it stands for
    space_inset: float = 0.1  # from a space to a word's edge, where no gap was detected
    min_overhang: float = 0.05  # of a character beyond its detected word, for the word to grow
    half_character: float = 0.25


_CONFIG = AlignmentConfig()


class RecognizedWord(NamedTuple):
    polygon: np.ndarray  # float (2n, 2), from the text's own top left
    text: str
    confidence: float


class RecognizedLine(NamedTuple):
    quad: np.ndarray  # float (4, 2), from the text's own top left
    words: list[RecognizedWord]  # from left to right; none if the line is not text


class _Segment(NamedTuple):
    """Words that were read in one crop."""

    transcript: Transcript
    rotation: int
    words: list[RecognizedWord]


def crop_text(rgb: np.ndarray, polygon: np.ndarray, height: int = _CONFIG.crop_height) -> np.ndarray:
    """Return a word or line rectified, uint8 (height, width, 3), with the margins that the recognizer reads best."""
    return rectify_polygon(rgb, polygon, height, (_CONFIG.end_margin, _CONFIG.side_margin))


def read_line(rgb: np.ndarray, line: Line, read_crop: CropReader) -> RecognizedLine:
    """Read `line` of the image `rgb`, uint8 (H, W, 3)."""
    polygons = [word.polygon for word in line.words]
    angle = get_direction(line.quad)
    groups = [polygons] if _is_straight(polygons, angle) else [[polygon] for polygon in polygons]
    segments = [_read_segment(rgb, group, angle, read_crop) for group in groups]
    evidence = max(map(_compute_evidence, segments))
    if compute_log_odds(line.confidence) + math.log(evidence + 1e-4) < _CONFIG.min_log_odds:
        is_text = line.confidence > _CONFIG.min_marked_probability
        return RecognizedLine(line.quad, [RecognizedWord(line.quad, UNKNOWN, 0.0)] * is_text)
    rotation = max(segments, key=lambda s: s.transcript.known_probability * len(s.transcript.text)).rotation
    words = [word for segment in segments[:: -1 if rotation == 2 else 1] for word in segment.words]
    return RecognizedLine(_rotate_polygon(line.quad, rotation), words)


def mark_illegible_words(words: list[RecognizedWord]) -> list[RecognizedWord]:
    """Return `words`, with UNKNOWN in place of each reading that is only a guess."""

    def is_guess(word: RecognizedWord) -> bool:
        threshold = _CONFIG.min_legible_confidence
        length_ratio = count_letters(word.text) / _CONFIG.max_word_letters if word.confidence < threshold else 1
        return word.confidence < threshold ** max(length_ratio, 1)

    return [word._replace(text=UNKNOWN) if is_guess(word) else word for word in words]


def _compute_evidence(segment: _Segment) -> float:
    """Return how strongly a reading says that there is text. Clutter is easily read as a mark or two."""
    transcript = segment.transcript
    letter_count = count_letters("".join(token.text for token in transcript.tokens))
    known = max([transcript.known_probability, *(word.confidence for word in segment.words if len(word.text) > 2)])
    weight = 1 if letter_count > 2 else _CONFIG.short_text_weight if letter_count else _CONFIG.marks_weight
    return max(weight * known, _CONFIG.unknown_script_weight * transcript.unknown_probability)


def _is_straight(polygons: list[np.ndarray], angle: float) -> bool:
    """Whether one rectangle holds the words tightly enough to read them together."""
    if len(polygons) == 1 or any(len(polygon) != 4 for polygon in polygons):
        return len(polygons) == 1
    quads = np.array(polygons)
    text_heights = np.linalg.norm(quads[:, :2] - quads[:, :1:-1], axis=2).mean(axis=1)
    return bool(np.ptp(quads @ get_axes(angle)[1]) < _CONFIG.max_straight_height * text_heights.max())


def _rotate_polygon(polygon: np.ndarray, rotation: int) -> np.ndarray:
    """Return the outline of a crop after `rotation` counter-clockwise quarter turns."""
    if rotation % 2:
        return np.roll(convert_to_quad(polygon), -rotation, axis=0)
    return np.roll(polygon, len(polygon) // 2, axis=0) if rotation else polygon


def _read_segment(rgb: np.ndarray, polygons: list[np.ndarray], angle: float, read_crop: CropReader) -> _Segment:
    outline = polygons[0] if len(polygons) == 1 else fit_rectangle(np.concatenate(polygons), angle)
    # Steep text is shown as it stands in the image, since its letters may be stacked upright.
    sine = math.sin(get_direction(outline))
    initial_rotation = -round(math.copysign(1, sine)) if abs(sine) > _CONFIG.min_steep_sine else 0
    transcript = read_crop(np.ascontiguousarray(np.rot90(crop_text(rgb, outline), initial_rotation)), straight=True)
    rotation = (initial_rotation + transcript.rotation) % 4
    outline = _rotate_polygon(outline, rotation)
    if not transcript.tokens:
        return _Segment(transcript, rotation, [])
    if rotation % 2 or transcript.stacked:
        return _Segment(transcript, rotation, [RecognizedWord(outline, transcript.text, transcript.confidence)])
    polygons = [_rotate_polygon(polygon, rotation) for polygon in polygons[:: -1 if rotation else 1]]
    is_only_word = len(polygons) == len(transcript.tokens) == 1
    words = []
    for token, parts in _align_tokens(transcript.tokens, outline, polygons):
        polygon = parts[0] if len(parts) == 1 else fit_rectangle(np.concatenate(parts), get_direction(parts[0]))
        word = RecognizedWord(polygon, token.text, token.confidence)
        words += [word] if is_only_word else _reread_parts(rgb, word, parts, read_crop)
    return _Segment(transcript, rotation, words)


def _reread_parts(
    rgb: np.ndarray, word: RecognizedWord, parts: list[np.ndarray], read_crop: CropReader
) -> list[RecognizedWord]:
    """Return `word` or, if it is uncertain and they read better in crops of their own, the detected words under it."""
    threshold = _CONFIG.word_confidence if len(parts) == 1 else _CONFIG.joined_confidence
    if word.confidence > threshold or word.text == UNKNOWN or (len(parts) > 1 and get_script(word.text) in UNSPACED):
        return [word]
    transcripts = [read_crop(crop_text(rgb, part), straight=True, upright=True) for part in parts]
    if any(len(transcript.tokens) != 1 for transcript in transcripts):
        return [word]
    words = [RecognizedWord(part, t.text, t.confidence) for part, t in zip(parts, transcripts, strict=True)]
    # A detected gap may hold a 1 or a point, which neither part shows.
    lost_count = max(len(word.text) - sum(len(part.text) for part in words), 0)
    confidence = math.prod(part.confidence for part in words) * _CONFIG.lost_character_factor**lost_count
    return words if confidence > word.confidence else [word]


def _align_tokens(
    tokens: tuple[Token, ...], outline: np.ndarray, polygons: list[np.ndarray]
) -> Iterator[tuple[Token, list[np.ndarray]]]:
    """Yield each token with the detected words, or parts of them, that lie between its spaces."""
    length, height = (max(side, 1) for side in measure_polygon(outline))
    margin = _CONFIG.end_margin * height
    extents = [(0.0, length)]
    if len(polygons) > 1:
        offsets = (np.array(polygons) - outline[0]) @ get_axes(get_direction(outline))[0]
        extents = list(zip(offsets.min(axis=1).tolist(), offsets.max(axis=1).tolist(), strict=True))
    gaps = [(left[1], right[0]) for left, right in pairwise(extents)]
    tolerance = _CONFIG.max_gap_distance * height

    def locate(fraction: float) -> float:
        return fraction * (length + 2 * margin) - margin

    def locate_space(fraction: float, inward: int) -> float:
        """In a detected gap if one is near, else a little towards the token."""
        position = locate(fraction)
        centers = [(low + high) / 2 for low, high in gaps if low - tolerance < position < high + tolerance]
        default = min(max(position + _CONFIG.space_inset * height * inward, 0), length)
        return min(centers, key=lambda center: abs(center - position), default=default)

    for token in tokens:
        start = locate_space(token.start, 1) if token.start > 0 else 0
        end = max(locate_space(token.end, -1) if token.end < 1 else length, start + _CONFIG.space_inset * height)
        indices = [index for index, (low, high) in enumerate(extents) if max(low, start) < min(high, end)]
        first, last = map(locate, token.extent)
        parts = []
        for index in indices:
            low, high = extents[index]
            left = max(low, start)
            right = min(high, end)
            # A character that is read in the gap beside a detected word is one that the detector left out of it.
            if index == indices[0] and 0 < first < low - _CONFIG.min_overhang * height:
                left = first - _CONFIG.half_character * height
            if index == indices[-1] and high + _CONFIG.min_overhang * height < last < length:
                right = last + _CONFIG.half_character * height
            parts.append(_slice_polygon(polygons[index], (left - low) / (high - low), (right - low) / (high - low)))
        yield token, parts or [_slice_polygon(outline, start / length, end / length)]


def _slice_polygon(polygon: np.ndarray, start: float, end: float) -> np.ndarray:
    """Return the part between two fractions of the polygon's length."""
    if start == 0 and end == 1:
        return polygon
    top, bottom = interpolate_edges(polygon, np.linspace(start, end, len(polygon) // 2))
    return np.concatenate([top, bottom[::-1]])
