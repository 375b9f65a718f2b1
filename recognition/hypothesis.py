"""A network's reading of one variant of a crop, and the measures by which readings are compared."""

import math
from typing import NamedTuple

import numpy as np

from ocrbase.models import NETWORK
from recognition.ctc import Span
from recognition.scripts import UNKNOWN, count_letters


class Hypothesis(NamedTuple):
    gray: np.ndarray  # uint8 (height, width)
    probabilities: np.ndarray  # float32 (frame_count, class_count); trailing classes may be left out
    spans: list[Span]
    rotation: int = 0  # counter-clockwise quarter turns from the crop to `gray`
    stacked: bool = False
    network_name: str = NETWORK

    def average_probability(self, unknown: bool = False) -> float:
        """Average over the frames, where words in unknown scripts, or with `unknown` the others, count as 0."""
        weighted = sum(
            span.probability * (span.end - span.start) for span in self.spans if (UNKNOWN in span.text) == unknown
        )
        return weighted / max(sum(span.end - span.start for span in self.spans), 1)

    @property
    def probability(self) -> float:
        """The words' geometric mean."""
        return math.prod(span.probability ** (1 / len(self.spans)) for span in self.spans) if self.spans else 0

    @property
    def score(self) -> float:
        """The probability with an allowance for length, so that a variant gains nothing by losing letters."""
        return self.probability ** (len(self.spans) / math.sqrt(max(self.letter_count, 1))) if self.spans else 0

    @property
    def letter_count(self) -> int:
        return count_letters("".join(span.text for span in self.spans))
