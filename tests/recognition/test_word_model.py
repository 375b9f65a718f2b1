"""The unigram model of words, and the rescoring of text without spaces."""

import math
import random

import numpy as np
import pytest

from recognition.rescoring import Rescorer, create_word_model_loader
from recognition.word_model import WordModel, get_word_model_name

FREQUENCIES = {"创业": 40, "基地": 30, "塞": 2, "地": 20, "人民": 50, "政府": 45, "攻": 3}


@pytest.fixture
def directory(tmp_path):
    with (tmp_path / get_word_model_name("Hani")).open("wb") as file:
        WordModel.fit(FREQUENCIES).save(file)
    return tmp_path


def test_a_text_sums_over_its_segmentations():
    model = WordModel(np.array(["乙", "甲", "甲乙"]), np.array([12, 8, 16], np.uint8))
    assert model.score_texts(["甲乙", ""]) == pytest.approx([math.log(1 / 4 / 8 + 1 / 16), 0], abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_stored_model_scores_any_text_like_the_fitted_one(directory, seed):
    rng = random.Random(seed)
    text = "".join(rng.choices([*FREQUENCIES, "龘", "7", "。"], k=rng.randint(1, 400)))
    score = create_word_model_loader(directory)("Jpan").score_texts([text, "政府"])[0]
    assert -math.inf < score == WordModel.fit(FREQUENCIES).score_texts([text])[0] < 0


def test_known_words_outweigh_a_similar_character(directory):
    rescorer = Rescorer(lambda script: None, True, create_word_model_loader(directory))
    misread, correct = rescorer.score_readings(["人民攻府", "人民政府"], "人民攻府")
    assert misread < correct - 2 and correct == 0
    assert rescorer.score_readings(["ภาษา", "ภาษๅ"], "ภาษา").tolist() == [0, 0]  # There is no Thai model.


def test_a_damaged_model_is_named(directory):
    (directory / get_word_model_name("Hani")).write_bytes(b"PK")
    with pytest.raises(ValueError, match="spelling-Hani-words.npz cannot be loaded"):
        create_word_model_loader(directory)("Hani")
