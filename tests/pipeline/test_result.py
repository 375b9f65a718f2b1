import json
from dataclasses import FrozenInstanceError, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import Failure, Line, Observation, Reading, Result, Track, VideoResult, Word, load_results
from pipeline.result import parse_row

QUAD = ((0, 0), (9, 0), (9, 5), (0, 5))
quads = st.tuples(*[st.tuples(st.integers(-9, 9999), st.integers(-9, 9999))] * 4)
texts = st.none() | st.text(max_size=8)
indices = st.none() | st.integers(0, 3)
words = st.builds(Word, quads, st.floats(0, 1), texts)
lines = st.builds(
    Line, quads, st.floats(0, 1), st.lists(words, max_size=2), st.just("prior"), texts, indices, indices, texts
)
results = st.builds(Result, st.just(9), st.just(5), st.lists(lines, max_size=2), texts, st.none() | st.just(2))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(results)
def test_results_load_back_and_show_as_well_formed_markup(result):
    assert parse_row(json.dumps(result.to_dict())) == result
    assert len(ElementTree.fromstring(result._repr_html_()).findall(".//tr")) == 1 + len(result.lines)


def test_numpy_values_become_plain_and_arrays_stay_out():
    word = Word(np.array(QUAD, np.float32) + 0.2, np.float32(0.5), "a", crop=np.zeros((2, 2, 3)))
    assert word == Word(QUAD, 0.5, "a") and hash(word) == hash(replace(word, crop=None))
    assert json.dumps(word.to_dict()) == '{"text": "a", "confidence": 0.5, "quad": [[0, 0], [9, 0], [9, 5], [0, 5]]}'
    with pytest.raises(FrozenInstanceError):
        word.text = "b"


def test_unknown_scripts_are_marked_in_plain_text():
    texts = ["\ufffd\ufffd \ufffd", "Gate \ufffd\ufffd 5\ufffd"]
    result = Result(9, 5, [Line(QUAD, 1, [], "regions", text) for text in texts])
    assert result.text == "\n".join(texts)
    assert [line["text"] for line in result.to_dict()["lines"]] == texts


def test_blocks_give_their_rows_text_and_tilted_outline():
    quads = np.array([QUAD, np.add(QUAD, (20, 0)), np.add(QUAD, (0, 10)), np.add(QUAD, (0, 50))]) * 5
    rotation = np.array([[0.8, 0.6], [-0.6, 0.8]])
    cells = zip(quads @ rotation, ["Tea", "2.10", "Milk", "Exit"], [0, 0, 0, 1], [0, 0, 1, 2], strict=True)
    result = Result(9, 5, [Line(quad, 1, [], "regions", text, block, row) for quad, text, block, row in cells])
    table, sign = result.blocks
    assert (table.text, sign.text, result.text) == ("Tea\t2.10\nMilk", "Exit", "Tea\t2.10\nMilk\nExit")
    assert table.rows == (result.lines[:2], result.lines[2:3])
    assert np.allclose(table.quad, np.array([(0, 0), (145, 0), (145, 75), (0, 75)]) @ rotation)


def test_videos_and_readings_load_back():
    video = VideoResult(
        9, 5, 1 / 3, [Track(0, 0.25, 0.9, [Observation(0, QUAD)], "Exit", "Latn")], "v.mp4", "truncated"
    )
    for row in video, Reading("Exit", 0.5, script="Latn"):
        assert parse_row(json.dumps(row.to_dict())) == row
    assert (video.duration, video.text) == (0.333, "Exit")


def test_results_stored_by_the_first_release_open():
    run, detect, read, failure = load_results(Path(__file__).with_name("fixtures") / "results-0.1.json")
    assert (run.text, run.page, run.orientation, run.mask_file) == ("café", 2, 6, "masks/a.png")
    assert [(block.lines, block.quad) for block in run.blocks] == [(run.lines, QUAD)]
    assert run.words == (Word(QUAD, 0.8, "café"),)
    assert detect == Result(9, 5, [Line(QUAD, 0.9, [Word(QUAD, 0.8)], "prior")], "b.jpg")
    assert (read, failure) == (Reading("Exit", 0.7, "c.png"), Failure("the file is empty", "d.jpg"))


@pytest.mark.parametrize("line", ["{", "[]", "3", '{"lines": []}', '{"lines": [3], "width": 1, "height": 1}'])
def test_a_bad_row_is_named(tmp_path, line):
    (path := tmp_path / "r.json").write_text(f'{{"error": "x", "added later": 1}}\n\n{line}\n')
    with pytest.raises(ValueError, match="r.json, line 3: not a result row"):
        list(load_results(path))
