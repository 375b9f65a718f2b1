"""Which words a pattern covers."""

import numpy as np
import pytest

from pipeline.redaction.config import RedactionConfig
from pipeline.redaction.masks import compute_mask
from pipeline.redaction.matching import compile_pattern, select_matches
from pipeline.result import Line, Result, Word

CONFIG = RedactionConfig()


def create_quad(left, right):
    return (left, 20), (right, 20), (right, 40), (left, 40)


def create_row(text):
    """Return the cells of `text`, split at tabs. A word that ends in ~ is uncertain. Words start 60 pixels apart."""
    lefts = iter(range(10, 1000, 60))
    cells = []
    for cell in text.split("\t"):
        words = [
            Word(create_quad(left, left + 48), 0.4 if word.endswith("~") else 0.999, word.rstrip("~"))
            for word, left in zip(cell.split(), lefts, strict=False)
        ]
        quad = create_quad(words[0].quad[0][0], words[-1].quad[1][0])
        cells.append(Line(quad, 0.9, words, "regions", cell, block=0, row=0))
    return cells


@pytest.mark.parametrize(
    ("expression", "row", "expected"),
    [
        (r"\d+", "Gate 12 opens 7:30", "12 7:30"),
        ("hn Sm", "Mr John Smith signs", "John Smith"),
        ("John Smith", "Mr John\tSmith", "John Smith"),
        (r"Total\t\S+", "Total\t9.50\tpaid", "Total 9.50"),
        ("(?i)smith", "Mr SMITH", "SMITH"),
        ("(?x) Smith  # surname", "Mr Smith", "Smith"),
        ("smith", "Mr Smith", ""),
        ("Cafe\u0301", "Harbour Café", "Café"),
        (r"\d*|\s", "no digits", ""),
        (r"\d\d \d\d", "12 34 56", "12 34 56"),
        (r"\d{4} \d{4} \d{4}", "Card 4111 l1B1~ 2222 expires", "4111 l1B1 2222"),
        ("John Smith", "Mr John Smth~ signs", "John Smth"),
        ("John Smith", "Mr Jane Smth~ signs", ""),
    ],
)
def test_selects_the_words_that_a_match_may_touch(expression, row, expected):
    words = select_matches(create_row(row), compile_pattern(expression), CONFIG)
    assert " ".join(word.text for word in words) == expected


def test_timeout_covers_the_whole_row():
    row = create_row("a" * 60 + "b other")
    assert len(select_matches(row, compile_pattern(r"(a|aa)+$"), RedactionConfig(match_timeout=0.01))) == 2


@pytest.mark.parametrize(("expression", "message"), [("(", "not a valid regular expression"), ("", "empty")])
def test_rejects_invalid_expressions(expression, message):
    with pytest.raises(ValueError, match=message):
        compile_pattern(expression)


class ScriptedReader:
    def __init__(self, read_row, detected_lines):
        self._read = Result(400, 60, create_row(read_row))
        self._detected = Result(400, 60, detected_lines)

    def run(self, pixels, **options):
        return self._read

    def detect(self, pixels, **options):
        return self._detected


def compute_coverages(reader, expression):
    mask = compute_mask(reader, [np.zeros((60, 400, 3), np.uint8)], compile_pattern(expression), CONFIG)
    return [round(mask[20:40, left : left + 48].mean() / 255, 2) for left in range(10, 310, 60)]


def test_covers_matched_uncertain_unknown_and_unread_words():
    reader = ScriptedReader("keep 1234 blurred~ \ufffd\ufffd", create_row("a b c d e"))
    assert compute_coverages(reader, r"\d+") == [0, 1, 1, 1, 1]


def test_covers_the_unread_part_of_a_longer_detection():
    quad = create_quad(10, 118)
    reader = ScriptedReader("keep", [Line(quad, 0.9, [Word(quad, 0.9)], "regions")])
    assert compute_coverages(reader, r"\d+") == [0, 1, 0, 0, 0]
