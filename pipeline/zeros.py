"""Tells a lone 0 from an O by the lines around it, since in many fonts its shape does not."""

import re

import numpy as np

from pipeline.alignment import RecognizedWord

_LONE_O = re.compile("[Oo]( [a-z]{1,2})?")  # alone in its line, or before a unit as in "0 mg"
_NEIGHBOR_COUNT = 3
_MIN_NUMERIC_NEIGHBORS = 2  # lines that start with a digit


def resolve_zeros(lines: list[list[RecognizedWord]]) -> None:
    """Replace, in place, each lone O that stands among numbers by 0."""
    is_lone = [bool(_LONE_O.fullmatch(" ".join(word.text for word in words))) for words in lines]
    if not any(is_lone):
        return
    neighbors = [words[0] for words, lone in zip(lines, is_lone, strict=True) if words and not lone]
    centers = np.reshape([word.polygon.mean(axis=0) for word in neighbors], (-1, 2))
    for words in (words for words, lone in zip(lines, is_lone, strict=True) if lone):
        nearest = np.square(centers - words[0].polygon.mean(axis=0)).sum(axis=1).argsort()[:_NEIGHBOR_COUNT]
        if sum(neighbors[index].text[:1].isdigit() for index in nearest) >= _MIN_NUMERIC_NEIGHBORS:
            words[0] = words[0]._replace(text="0")
