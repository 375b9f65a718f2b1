"""Weighs the network's own most probable readings of a word by the language model of its script."""

import re
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from recognition.bidi import reorder_characters
from recognition.homoglyphs import convert_letters, guess_alphabet, mixes_alphabets
from recognition.language_model import NgramModel, get_model_name
from recognition.scripts import ALPHABETS, LATIN, UNSPACED, get_script
from recognition.word_model import WordModel, get_word_model_name

_LETTER = r"(?:[^\W\d_]|[\u0900-\u0963\u0981-\u09e3\u0b82-\u0bd7\u0c81-\u0ce3])"  # with the Indic vowel signs
LETTERS = re.compile(f"{_LETTER}+(?:'{_LETTER}+)*")
_WEIGHT = 0.5  # of a word's log-probability
_LENGTH_BONUS = 1.3  # for each character, so that length costs nothing
_MIN_SCORE = -3  # codes and rare names all look equally improbable
_MIXED_CASE_COST = 1.0
_MIXED_ALPHABET_COST = 4.0
_MARK_COST = 1.5  # of a digit or mark more or fewer than the network read
_UNSPACED_WEIGHT = 0.5
_UNSPACED_BONUSES = {"Hani": 3.3, "Jpan": 2.8, "Thai": 1.5}  # like _LENGTH_BONUS

ModelLoader = Callable[[str], NgramModel | None]
WordModelLoader = Callable[[str], WordModel | None]


def create_model_loader(directory: Path) -> ModelLoader:
    """Return a function that gives a script's language model, if `directory` has one, and loads it on first use."""

    @cache
    def load_model(script: str) -> NgramModel | None:
        path = directory / get_model_name(script)
        return NgramModel.load(path) if path.exists() else None

    return load_model


def create_word_model_loader(directory: Path) -> WordModelLoader:
    """Like `create_model_loader`, for the scripts that have no spaces."""
    load_file = cache(lambda path: WordModel.load(path) if path.exists() else None)
    return lambda script: load_file(directory / get_word_model_name(script))


class Rescorer:
    def __init__(
        self, load_model: ModelLoader, multiscript: bool, load_word_model: WordModelLoader = lambda script: None
    ) -> None:
        self._load_model = load_model
        self._load_word_model = load_word_model
        self._multiscript = multiscript
        self._get_letters = cache(lambda script: set(map(chr, model.letters if (model := load_model(script)) else [])))

    def score_readings(self, texts: list[str], greedy_text: str) -> np.ndarray:
        """Return log weights (len(texts),) for the alternatives to `greedy_text`, all as the network gives them.

        A reading that mixes alphabets loses. The language model leaves out lone letters, anything with a digit, and
        letters that it lacks.
        """
        is_mixed = np.array([self._multiscript and mixes_alphabets(text) for text in texts])
        return self._score_spellings(texts, greedy_text) - _MIXED_ALPHABET_COST * is_mixed

    def _score_segmentations(self, texts: list[str], script: str) -> np.ndarray:
        """No score is positive, so the model never makes a reading outweigh those that the search left out."""
        model = self._load_word_model(script)
        if model is None:
            return np.zeros(len(texts))
        scores = _UNSPACED_WEIGHT * model.score_texts(texts) + [_UNSPACED_BONUSES[script] * len(t) for t in texts]
        return scores - scores.max()

    def _score_spellings(self, texts: list[str], greedy_text: str) -> np.ndarray:
        script = LATIN
        if self._multiscript and not greedy_text.isascii():
            script = get_script(greedy_text)
            if script in UNSPACED:
                return self._score_segmentations(texts, script)
            script = guess_alphabet(greedy_text) if script in ALPHABETS else script
            greedy_text, *texts = (reorder_characters(convert_letters(text, script)) for text in (greedy_text, *texts))
        letters = [character for character in greedy_text.lower() if character.isalnum()]
        model = self._load_model(script)
        if len(letters) < 2 or model is None or not self._get_letters(script).issuperset(letters):
            return np.zeros(len(texts))
        runs = [LETTERS.findall(text) for text in (greedy_text, *texts)]
        mark_counts = np.array([len(text) for text in (greedy_text, *texts)]) - [len("".join(run)) for run in runs]
        mark_counts += [text.count("'") for text in map("".join, runs)]
        words = list(chain(*runs[1:]))
        scores = _WEIGHT * model.score_words([word.lower() for word in words])
        scores = np.maximum(scores + [_LENGTH_BONUS * (len(word) + 1) for word in words], _MIN_SCORE)
        scores -= [_MIXED_CASE_COST * (word not in (word.upper(), word.lower(), word.capitalize())) for word in words]
        text_ids = np.repeat(np.arange(len(texts)), [len(run) for run in runs[1:]])
        return np.bincount(text_ids, scores, len(texts)) - _MARK_COST * abs(mark_counts[1:] - mark_counts[0])
