"""Fits a recognizer's language models to its word lists and labels."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pipeline.training.export import replace_atomically
from pipeline.training.synthesis.texts import WordList
from recognition.language_model import NgramModel, get_model_name
from recognition.rescoring import LETTERS
from recognition.scripts import GREEK, LATIN, UNSPACED, get_script
from recognition.word_model import WordModel, get_word_model_name

_MIN_WORD_COUNT = 1000  # different words; fewer would act as a lexicon
_MAX_LATIN_WORD_COUNT = 72_000
_MAX_WORD_COUNT = 11_000  # of any other script, which bounds a model to about half a megabyte


def fit_language_model(word_lists: Sequence[WordList], labels: Iterable[str]) -> NgramModel | None:
    """Return None if the lists, which are all of one script, are too short."""
    frequencies: dict[str, float] = defaultdict(float)
    for word_list in word_lists:
        for rank, entry in enumerate(word_list.words):
            forms = [entry, word_list.apply_case(entry, "upper")] if word_list.script == GREEK else [entry]
            for word in set(LETTERS.findall(" ".join(forms).lower())):
                frequencies[word] += word_list.weight**0.5 * (rank + 30) ** -0.8
    if len(frequencies) < _MIN_WORD_COUNT:
        return None
    limit = _MAX_LATIN_WORD_COUNT if word_lists[0].script == LATIN else _MAX_WORD_COUNT
    words = sorted(frequencies, key=lambda word: (-frequencies[word], word))[:limit]
    counts = Counter({word: round(frequencies[word] / frequencies[words[-1]]) for word in words})
    for label in labels:
        counts.update(LETTERS.findall(label.lower()))
    return NgramModel.fit(list(counts), np.array(list(counts.values())))


def fit_word_model(word_lists: Sequence[WordList]) -> WordModel | None:
    """Return None if the lists, which are of scripts without spaces, are too short."""
    frequencies: dict[str, float] = defaultdict(float)
    for word_list in word_lists:
        for rank, word in enumerate(word_list.words):
            frequencies[word] += word_list.weight**0.5 / (rank + 30)
    return WordModel.fit(frequencies) if len(frequencies) >= _MIN_WORD_COUNT else None


def write_language_models(
    directory: Path, start: Path | None, word_lists: Sequence[WordList], labels: Sequence[str], multiscript: bool
) -> None:
    """Write a model for each script that has words enough, and copy the starting model's for the others."""
    lists_by_name = defaultdict(list)
    for word_list in word_lists:
        script = word_list.script if multiscript else LATIN
        lists_by_name[get_word_model_name(script) if script in UNSPACED else get_model_name(script)].append(word_list)
    fitted_names = set()
    for name, lists in lists_by_name.items():
        script = lists[0].script
        own_labels = (label for label in labels if not multiscript or get_script(label) == script)
        is_unspaced = multiscript and script in UNSPACED
        if model := fit_word_model(lists) if is_unspaced else fit_language_model(lists, own_labels):
            with replace_atomically(directory / name) as path, path.open("wb") as file:
                model.save(file)
            fitted_names.add(name)
    for source in start.glob("spelling*.npz") if start else []:
        if source.name not in fitted_names and not (directory / source.name).exists():
            with replace_atomically(directory / source.name) as path:
                shutil.copyfile(source, path)
