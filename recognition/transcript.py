"""What the recognizer returns for a crop."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from recognition.bidi import order_words


class Token(NamedTuple):
    """A word, and the part of the crop's length (0 to 1, from the left) that lies between its spaces."""

    text: str
    confidence: float
    start: float
    end: float
    extent: tuple[float, float]  # the positions of its leftmost and rightmost characters


@dataclass(frozen=True)
class Transcript:
    tokens: tuple[Token, ...]  # from left to right
    rotation: int  # counter-clockwise quarter turns that make the text upright
    stacked: bool  # upright letters from top to bottom, in the rotated crop
    known_probability: float  # that the crop holds text in a known script, whatever the constraints say
    unknown_probability: float  # likewise for an unknown script

    @property
    def text(self) -> str:
        """The words in logical order."""
        words = [token.text for token in self.tokens]
        return " ".join(words[index] for index in order_words(words))

    @property
    def confidence(self) -> float:
        """The probability that every word is correct."""
        return math.prod(token.confidence for token in self.tokens) if self.tokens else 0.0


def compute_log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-9), 1 - 1e-5)
    return math.log(probability / (1 - probability))
