"""What a detector returns. Coordinates are (x, y) pixels of the image."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from ocrbase.geometry import convert_to_quad


@dataclass(frozen=True)
class Word:
    polygon: np.ndarray  # (2n, 2): along the top, then back along the bottom, as if it read left to right
    confidence: float

    @property
    def quad(self) -> np.ndarray:
        return convert_to_quad(self.polygon)


@dataclass(frozen=True)
class Line:
    quad: np.ndarray  # (4, 2)
    words: tuple[Word, ...]
    confidence: float
    source: str  # "regions", or "prior" where most of the line has fallback regions
    group_id: int = 0  # shared by the lines of one evidence-accumulation group


@dataclass(frozen=True)
class Detection:
    lines: list[Line]
    mask: np.ndarray | None  # uint8 (height, width), text 255 on 0, if requested


@dataclass
class Trace:
    """Each stage's intermediate result, for drawing."""

    prior: np.ndarray | None = None  # (rows, columns, 3): text, word and line probabilities over the whole image
    regions: list[np.ndarray] = field(default_factory=list)  # outlines
    cue_labels: list[Any] = field(default_factory=list)  # for each region, a label per cue
    group_ids: list[Any] = field(default_factory=list)  # for each region, its group


class Detector(Protocol):
    def detect(
        self, rgb: np.ndarray, mask: bool = False, trace: Trace | None = None, sensitive: bool = False
    ) -> Detection:
        """Find the text in uint8 (height, width, 3). `sensitive` trades precision for recall."""
        ...
