"""The cascade of the fast and the general network, on long lines."""

import numpy as np
import pytest

from recognition.networks import RoutedNetworks
from recognition.recognizer import Recognizer
from tests.rendering import render_crop

LINE = "Passengers must keep their luggage with them at all times"


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@pytest.fixture
def widths(monkeypatch):
    """The total width that each network has read."""
    totals = {}
    run = RoutedNetworks.run

    def record_width(networks, image, name):
        totals[name] = totals.get(name, 0) + image.shape[1]
        return run(networks, image, name)

    monkeypatch.setattr(RoutedNetworks, "run", record_width)
    return totals


def test_the_fast_network_reads_most_of_a_clear_line(recognizer, widths):
    assert recognizer.read(render_crop(LINE)).text == LINE
    assert widths.get("model.onnx", 0) < widths["fast.onnx"] / 2


def test_a_short_crop_skips_the_fast_network(recognizer, widths):
    assert recognizer.read(render_crop("Station")).text == "Station"
    assert "fast.onnx" not in widths


def test_a_word_beyond_ascii_is_read_by_the_general_network(recognizer):
    line = "Passengers must keep their luggage © with them at all times"
    assert recognizer.read(render_crop(line)).text == line


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_rotated_line_is_still_turned_upright(recognizer, quarter_turns):
    transcript = recognizer.read(np.ascontiguousarray(np.rot90(render_crop(LINE), quarter_turns)))
    assert (transcript.text, transcript.rotation) == (LINE, 4 - quarter_turns)


def test_a_blank_line_has_no_text(recognizer):
    assert recognizer.read(np.full((32, 900), 200, np.uint8)).text == ""
