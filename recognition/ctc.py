"""CTC decoding of per-frame class probabilities, float32 (frame_count, class_count)."""

import math
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from recognition.charset import Charset

_CLASSES_PER_FRAME = 5  # that the beam search considers
_MIN_PATH_RATIO = 0.002  # of a path's probability to the best one's


class Span(NamedTuple):
    """A word, its probability, and its frames, which reach to the spaces on either side."""

    text: str
    probability: float
    start: int
    end: int


def decode_greedy(probabilities: np.ndarray, charset: Charset) -> list[Span]:
    """Return the words along the most probable path."""
    path = probabilities.argmax(axis=1)
    frames = np.arange(len(path))
    # A frame is correct if it gives the path's class, or one that merely shifts a neighboring character's edge.
    previous = np.concatenate([path[:1], path[:-1]])
    following = np.concatenate([path[1:], path[-1:]])
    is_new = previous != path
    shifted = probabilities[frames, previous] * is_new
    shifted += probabilities[frames, following] * ((following != path) & (following != previous))
    repeated = probabilities[:, Charset.BLANK] * (~is_new | (following == path))
    correct = probabilities[frames, path] + np.where(path, repeated, shifted)
    log_probs = np.log(np.minimum(correct, 1) + 1e-12).tolist()
    is_new[0] = True
    emitted = (path * is_new).tolist()
    breaks = [-1, *np.flatnonzero(path == charset.classes[" "]).tolist(), len(path)]
    return [
        Span(text, min(math.exp(sum(log_probs[max(first, 0) : last + 1])), 1), first + 1, last)
        for first, last in pairwise(breaks)
        if (text := charset.decode(emitted[first + 1 : last]))
    ]


def score_labels(probabilities: np.ndarray, labels: Sequence[Sequence[int]]) -> np.ndarray:
    """Return each label's log-probability (len(labels),), summed over its alignments by the forward algorithm."""
    states = np.zeros((len(labels), 2 * max(map(len, labels)) + 1), int)
    for row, label in zip(states, labels, strict=True):
        row[1 : 2 * len(label) : 2] = label
    may_skip = states[:, 2:] != states[:, :-2]
    totals = np.zeros(len(labels))
    forward = np.zeros(states.shape)
    forward[:, 0] = 1
    for frame in probabilities.clip(1e-12):
        reached = forward.copy()
        reached[:, 1:] += forward[:, :-1]
        reached[:, 2:] += forward[:, :-2] * may_skip
        forward = reached * frame[states]
        scale = forward.max(axis=1)
        forward /= scale[:, None]
        totals += np.log(scale)
    rows = np.arange(len(labels))
    ends = 2 * np.array([len(label) for label in labels])
    return totals + np.log(forward[rows, ends] + forward[rows, ends - 1] * (ends > 0) + 1e-300)


def decode_beam(probabilities: np.ndarray, beam_width: int) -> dict[tuple[int, ...], float]:
    """Return up to `beam_width` labels with their probabilities, by prefix beam search."""
    # Sorting thousands of classes would cost more than the search, and few of them are probable in any frame.
    is_probable = probabilities >= _MIN_PATH_RATIO * probabilities.max(axis=1, keepdims=True)
    columns = np.flatnonzero(is_probable.any(axis=0))
    ranked = columns[np.argsort(-probabilities[:, columns], axis=1)[:, :_CLASSES_PER_FRAME]]
    # Labels, each with its last frame's class, and their probabilities from the highest down.
    beam: list[tuple[tuple[tuple[int, ...], int], float]] = [(((), Charset.BLANK), 1.0)]
    for classes, values in zip(ranked.tolist(), np.take_along_axis(probabilities, ranked, 1).tolist(), strict=True):
        extended: dict[tuple[tuple[int, ...], int], float] = {}
        floor = beam[0][1] * values[0] * _MIN_PATH_RATIO
        for index, value in zip(classes, values, strict=True):
            for (label, last), prefix_probability in beam:
                if (probability := prefix_probability * value) <= floor:
                    break
                key = (label if index in (Charset.BLANK, last) else (*label, index)), index
                extended[key] = extended.get(key, 0) + probability
        beam = sorted(extended.items(), key=itemgetter(1), reverse=True)[:beam_width] or beam
    labels: dict[tuple[int, ...], float] = {}
    for (label, _), probability in beam:
        labels[label] = labels.get(label, 0) + probability
    return labels
