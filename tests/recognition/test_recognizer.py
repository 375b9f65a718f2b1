import numpy as np
import pytest

from recognition.constraints import Constraints
from recognition.recognizer import Recognizer
from tests.rendering import render_crop, rotate_image


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@pytest.mark.parametrize(
    "text", ["Station", "Mind the gap", "7", "$4.99", "12/03/2026", "555-0142", "AB12 CDE", "Qwxzrt"]
)
def test_text_is_read_as_written(recognizer, text):
    assert recognizer.read(render_crop(text)).text == text


@pytest.mark.parametrize("rotation", range(4))
def test_a_turned_crop_is_read_and_says_how_it_lay(recognizer, rotation):
    transcript = recognizer.read(np.ascontiguousarray(np.rot90(render_crop("Harbour"), -rotation)))
    assert (transcript.text, transcript.rotation) == ("Harbour", rotation)


def test_stacked_letters(recognizer):
    transcript = recognizer.read(render_crop("H\nO\nT\nE\nL"))
    assert (transcript.text, transcript.stacked) == ("HOTEL", True)


@pytest.mark.parametrize("degrees", [-50, -30, 25, 55])
def test_a_slanted_word_in_its_upright_box(recognizer, degrees):
    assert recognizer.read(rotate_image(render_crop("Restaurant"), degrees)).text == "Restaurant"


def test_text_as_bright_as_its_ground(recognizer):
    assert recognizer.read(render_crop("Market", foreground=(255, 0, 0), background=(0, 130, 0))).text == "Market"


@pytest.mark.parametrize("shape", [(1, 1), (30, 90), (200, 3), (2, 9000)])
def test_an_empty_reading_is_never_confident(recognizer, shape):
    transcript = recognizer.read(np.full(shape, 200, np.uint8))
    assert (transcript.text, transcript.confidence) == ("", 0)


@pytest.mark.parametrize(("text", "expected"), [("389. 42", "389 42"), ("12, 345", "12 345"), ("$12", "12")])
def test_allow_keeps_spaces_and_drops_outer_marks(recognizer, text, expected):
    transcript = recognizer.read(render_crop(text), Constraints(recognizer.charset, allow="0123456789"))
    assert transcript.text == expected
    assert transcript.confidence > 0.5


@pytest.mark.parametrize("text", ["-12.50", "-12", "12:30", "Harbour", "SOLD"])
def test_text_that_does_not_fit_the_allowlist_has_a_low_confidence(recognizer, text):
    assert recognizer.read(render_crop(text), Constraints(recognizer.charset, allow="0123456789")).confidence < 0.1


def test_a_lexicon_gives_its_nearest_entry(recognizer):
    constraints = Constraints(recognizer.charset, lexicon=["Station", "Nation", "stamp"])
    assert recognizer.read(render_crop("STATI0N"), constraints).text == "Station"
