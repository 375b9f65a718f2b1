import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognition.charset import LATIN, Charset, normalize_text
from recognition.ctc import decode_beam, decode_greedy, score_labels
from recognition.hypothesis import Hypothesis
from recognition.language_model import NgramModel
from recognition.pool import HypothesisPool
from recognition.rescoring import Rescorer
from recognition.scripts import UNKNOWN
from tests.recognition.frames import build_frames

CHARSET = Charset(LATIN)


@settings(derandomize=True, max_examples=50)
@given(st.text(LATIN))
def test_encoding_round_trips(text):
    assert CHARSET.decode(CHARSET.encode(text)) == normalize_text(text)


def test_a_run_of_unknown_characters_is_one_class():
    assert CHARSET.decode(CHARSET.encode("Exit 出口  cafe\u0301 it’s")) == f"Exit {UNKNOWN} café it's"


def test_extending_keeps_class_numbers():
    wider = CHARSET.extend(["да no"])
    assert wider.encode("no") == CHARSET.encode("no")
    assert len(wider) == len(CHARSET) + 2


def test_greedy_collapses_repeats_and_splits_at_spaces():
    spans = decode_greedy(build_frames(*" aa_all  _b"), CHARSET)
    assert [span.text for span in spans] == ["aal", "b"]
    assert [span.probability for span in spans] == [1, 1]


def test_doubt_about_alignment_is_no_doubt_about_text():
    assert decode_greedy(build_frames({"a": 0.4, "_": 0.6}, "a", "_"), CHARSET)[0].probability == pytest.approx(1)
    assert decode_greedy(build_frames({"b": 0.4, "_": 0.6}, "a", "_"), CHARSET)[0].probability == pytest.approx(0.6)


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_is_the_sum_over_every_alignment(seed):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(3), 5)
    totals = {}
    for path in itertools.product(range(3), repeat=5):
        label = tuple(key for key, _ in itertools.groupby(path) if key)
        totals[label] = totals.get(label, 0) + math.prod(probabilities[range(5), path])
    assert np.exp(score_labels(probabilities, list(totals))) == pytest.approx(list(totals.values()))


@pytest.mark.parametrize("seed", range(5))
def test_the_beam_finds_the_likeliest_labels(seed):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(3, 3), 4)
    labels = decode_beam(probabilities, 100)
    assert sum(labels.values()) == pytest.approx(1, abs=1e-3)
    assert list(labels.values()) == pytest.approx(np.exp(score_labels(probabilities, list(labels))), abs=1e-3)


@pytest.fixture(scope="module")
def rescorer():
    words = ["health", "wealth", "heal", "proper", "property", "stop", "sale", "it's"]
    model = NgramModel.fit(words, np.full(len(words), 50))
    return Rescorer(lambda script: model, multiscript=False)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([*"PROP", {"T": 0.7, "E": 0.3}, "R", "!"], "PROPER!"),
        ([*"hea", {"_": 0.8, "l": 0.2}, *"th"], "health"),
        ([*"PROP", {"T": 0.97, "E": 0.03}, "R"], "PROPTR"),  # The network is sure.
        ([{"5": 0.6, "S": 0.4}, *"ALE"], "5ALE"),  # It may be a code.
        ([{"l": 0.6, "s": 0.4}], "l"),
        ([*"zx", {"q": 0.6, "e": 0.4}], "zxq"),  # The model has none of these letters.
    ],
)
def test_spelling_settles_only_doubtful_words(rescorer, columns, expected):
    [span] = HypothesisPool(CHARSET, rescorer).add(build_hypothesis(*columns)).spans
    assert span.text == expected


def build_hypothesis(*columns, rotation=0):
    probabilities = build_frames(*columns)
    return Hypothesis(
        np.zeros((32, 32), np.uint8), probabilities, decode_greedy(probabilities, CHARSET), rotation, False
    )


def test_a_reading_that_comes_second_in_every_view_wins():
    pool = HypothesisPool(CHARSET, None)
    for first in "1", "7", "4":
        [span] = pool.add(build_hypothesis("2", {first: 0.6, "9": 0.4})).spans
    assert (span.text, span.probability) == ("29", pytest.approx(0.4, abs=0.02))


def test_views_that_are_turned_or_split_otherwise_do_not_mix():
    pool = HypothesisPool(CHARSET, None)
    pool.add(build_hypothesis({"a": 0.6, "o": 0.4}, " ", "b"))
    pool.add(build_hypothesis({"q": 0.55, "g": 0.45}, "e"))
    best = pool.add(build_hypothesis("a", "b", rotation=2))
    assert ([span.text for span in best.spans], best.rotation) == (["ab"], 2)


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=20, unique=True))
def test_a_spelling_s_chance_does_not_depend_on_its_neighbors(words):
    model = NgramModel.fit(words, np.arange(len(words)) + 1)
    alone = [model.score_words([word]).item() for word in words]
    assert model.score_words(words) == pytest.approx(alone)
    assert min(alone) > model.score_words(["x" * 12]).item()
