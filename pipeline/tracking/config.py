"""The thresholds of text tracking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingConfig:
    """Durations are in seconds. Overlaps and similarities lie between 0 and 1."""

    # Change detection
    change_threshold: int = 14
    """A frame is read again if the mean of any 4 × 4 window changed by more levels than this, of 255."""

    # Association
    min_overlap: float = 0.45
    """Intersection over the smaller area, at which a line is at a track's predicted position."""
    min_height_overlap: float = 0.35
    """Intersection over union across the line, for the same purpose."""
    min_similarity: float = 0.55
    """Partial text similarity at which a part of a line at a track's position continues it."""
    min_distant_similarity: float = 0.8
    """Text similarity at which a line elsewhere continues a track, as on a moving object."""
    min_distant_length: int = 3
    """The characters that such a line needs."""
    max_height_ratio: float = 1.6
    """The largest ratio between its height and the track's."""
    min_correlation: float = 0.6
    """Normalized cross-correlation at which a track's image patch is still visible."""
    jitter_range: float = 0.33
    """How far from a position the patch may be, in text heights."""
    search_range: float = 4.0
    """How far an unread line that moves against the background is searched for, in text heights."""
    min_search_correlation: float = 0.7
    min_scroll_overlap: int = 4
    """The characters that two views of a line longer than the frame must share."""
    max_scroll_length: int = 400
    """The characters after which a line that keeps scrolling, such as a ticker, continues in another track."""
    max_distance: float = 0.15
    """How far, relative to the frame's size, a shorter or unread line may be from a track's predicted position."""
    max_gap: float = 1.5
    """A track ends when it has been neither detected nor visible for this long."""
    change_confidence: float = 0.9
    """Words that differ, each read with this confidence, are a change of text and start another track."""

    # Consensus
    confidence_exponent: float = 3.0
    """A reading's vote is its confidence to this power."""
    border_margin: float = 0.5
    """A line within this many text heights of the frame's border may be cropped."""
    cropped_weight: float = 0.15
    """The factor on the vote of such a line."""
    omission_weight: float = 0.5
    """The cost of text that a reading lacks at either end, relative to text that it contradicts."""
    max_readings: int = 24
    """The distinct readings of a track that take part in the vote."""

    # Duplicate and noise removal
    min_duration: float = 0.6
    """A track detected for less than this is transient."""
    transient_confidence: float = 0.9
    """A transient track needs this confidence to be reported."""
    min_containment: float = 0.75
    """Similarity to a part of an overlapping track's text, at which a track is a fragment of it."""
    max_split_length: float = 1.2
    """The length of two fragments together, relative to the whole line's."""
