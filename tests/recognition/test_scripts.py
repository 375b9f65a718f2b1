import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognition.bidi import reorder_line
from recognition.homoglyphs import restore_scripts
from recognition.language_model import NgramModel
from recognition.scripts import fold_homoglyphs, get_script

WORDS = {"Latn": ["taxi", "come", "open"], "Cyrl": ["ресторан", "москва"], "Grek": ["ταμειο"]}
MODELS = {script: NgramModel.fit(words, np.full(len(words), 50)) for script, words in WORDS.items()}


@pytest.mark.parametrize(
    "text",
    [
        "РЕСТОРАН",
        "ΤΑΜΕΙΟ",
        "COME\nKXHTPB",
        "НЕ КУРИТЬ\nОН",
        "ВЫХОД TAXI",
        "ΕΞΟΔΟΣ ΤΟ ΠΛΟΙΟ",
        "Wi-Fi-роутер",
        "A123BC\n±0.5 µm",
        "Exit to the MAX\nВЫХОД В ГОРОД",
        "小心，地滑！\n10:30",
    ],
)
def test_identical_glyphs_get_back_their_script(text):
    lines = [line.split() for line in text.split("\n")]
    assert restore_scripts([list(map(fold_homoglyphs, words)) for words in lines], MODELS.get) == lines


def test_allowed_scripts_settle_identical_glyphs():
    assert restore_scripts([["TAXI", "OH"]], MODELS.get, ["Cyrl"]) == [["ТАХІ", "ОН"]]


@pytest.mark.parametrize(
    ("logical", "visual"),
    [
        ("אב גד", "דג בא"),
        ("אב 12.50 (גד)", "(דג) 12.50 בא"),
        ("אבגד New York הוזח", "חזוה New York דגבא"),
        ("Welcome to אב גד today", "Welcome to דג בא today"),
        ("ب١٢٣", "١٢٣ب"),
        ("plain (text)", "plain (text)"),
    ],
)
def test_right_to_left_text_is_reordered_both_ways(logical, visual):
    assert (reorder_line(logical), reorder_line(visual)) == (visual, logical)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(["אב", "(ג)", "ד12", "ab", "Cd,", "7", "3.5", "-"]), max_size=8).map(" ".join))
def test_reordering_is_its_own_inverse(text):
    assert reorder_line(reorder_line(text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [("12.5", "Zyyy"), ("Łódź 3", "Latn"), ("東京の", "Jpan"), ("出口", "Hani"), ("출구", "Hang"), ("\ufffd", "Zzzz")],
)
def test_a_line_has_the_script_of_its_letters(text, expected):
    assert get_script(text) == expected
