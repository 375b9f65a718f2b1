import numpy as np
import pytest

from detection.types import Line, Word
from ocrbase.geometry import get_corners
from pipeline.alignment import RecognizedWord, mark_illegible_words, read_line
from recognition.transcript import Token, Transcript


class FakeRecognizer:
    """A recognizer that gives these readings in turn."""

    def __init__(self, *readings):
        self._readings = iter(readings)

    def read(self, crop, **options):
        text, confidence = next(self._readings)
        return Transcript((Token(text, confidence, 0, 1, (0.1, 0.9)),), 0, False, confidence, 0)


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([("000418218", 0.88), ("0004", 0.96), ("8218", 0.94)], ["000418218"]),
        ([("20.00", 0.6), ("20", 0.99), ("00", 0.99)], ["20.00"]),
        ([("online", 0.95), ("onl", 0.9), ("ine", 0.99)], ["online"]),
        ([("TAXFREE", 0.6), ("TAX", 0.99), ("FREE", 0.99)], ["TAX", "FREE"]),
    ],
)
def test_a_detected_gap_splits_a_word_only_if_its_parts_read_better_and_lose_nothing(readings, expected):
    words = (Word(get_corners(10, 10, 90, 40), 1), Word(get_corners(110, 10, 190, 40), 1))
    line = Line(get_corners(10, 10, 190, 40), words, 0.99, "regions")
    _, read = read_line(np.zeros((50, 200, 3), np.uint8), line, FakeRecognizer(*readings).read)
    assert [word.text for word in read] == expected


@pytest.mark.parametrize(("detector_confidence", "expected"), [(0.99, ["\ufffd"]), (0.7, [])])
def test_an_illegible_line_is_marked_if_the_detector_is_confident(detector_confidence, expected):
    quad = get_corners(10, 10, 190, 40)
    line = Line(quad, (Word(quad, 1),), detector_confidence, "regions")
    _, read = read_line(np.zeros((50, 200, 3), np.uint8), line, FakeRecognizer(("Chneto", 0.001)).read)
    assert [word.text for word in read] == expected


@pytest.mark.parametrize(
    ("text", "confidence", "is_marked"),
    [("Chneto", 0.05, True), ("-", 0.05, True), ("Chneto", 0.15, False), ("过多地分散了人才培养的主要", 0.03, False)],
)
def test_a_guess_is_marked_with_an_allowance_for_its_length(text, confidence, is_marked):
    [word] = mark_illegible_words([RecognizedWord(get_corners(0, 0, 9, 9), text, confidence)])
    assert (word.text, word.confidence) == ("\ufffd" if is_marked else text, confidence)
