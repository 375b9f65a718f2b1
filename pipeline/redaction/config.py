"""The thresholds of redaction."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RedactionConfig:
    """Margins and sizes are in text heights unless named as pixels."""

    margin: float = 0.3
    """The fill's margin around all text, without a pattern."""
    match_margin: float = 0.18
    """The margin with a pattern, which leaves the neighboring words legible."""
    margin_pixels: float = 2.0
    """Added to either margin."""
    min_confidence: float = 0.9
    """A word read with less confidence may be a misread match, and is covered."""
    min_unread_size: float = 0.3
    """Detected text outside the words that were read is covered if it holds a circle of this diameter."""
    extra_characters: int = 2
    """How many more characters than were read an uncertain word may have, when it completes a match."""
    match_timeout: float = 2.0
    """Seconds for matching one row, after which the whole row is covered."""
    max_frame_difference: float = 8.0
    """A covered area is also covered in an adjacent animation frame if its mean level differs by less, of 255."""
