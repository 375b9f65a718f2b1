"""The recognizer's thresholds. Probabilities are the networks' own, before calibration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RecognizerConfig:
    min_fast_aspect_ratio: float = 14  # of a crop, for the fast network to read it first
    fast_probability: float = 0.97  # above it the fast network's reading of a word stands
    max_reread_fraction: float = 0.5  # of a line's width; if more is uncertain, all of it is read again
    context_frames: int = 12  # on each side of the words that are read again, to show how wide a space is
    max_refusal_probability: float = 0.1  # of UNKNOWN or ROTATED in a frame, for a line to be read again whole

    min_routing_probability: float = 0.01  # of UNKNOWN in a frame, for the experts to read the crop too
    unknown_score: float = 0.35  # of the general network's UNKNOWN, relative to its probability, for an expert to beat
    final_routing_score: float = 0.9  # of a reading, above which no further expert is tried
    min_frames_per_letter: float = 2.4  # with fewer, a crop is also read stretched
    max_aspect_ratio: float = 1500  # past it a crop is squeezed, to bound memory

    unknown_confidence: float = 0.5  # the most that a word with U+FFFD gets, since it is not a reading

    upright_probability: float = 0.4  # below it a crop may be upside down
    min_rotated_probability: float = 0.02  # of the ROTATED class, for a wide crop to be read upside down too
    tall_ratio: float = 1.3  # of height to width, above which a crop may be on its side or stacked
    very_tall_ratio: float = 2.0  # and above which few words fit it upright
    very_tall_weight: float = 0.3  # of such a crop's upright reading, for a rotated one to beat
    rotated_unknown_weight: float = 0.3  # of a rotated UNKNOWN's probability, where nothing was read upright
    rotation_margin: float = 0.2  # by which a rotated reading must beat the upright one
    unknown_rotation_weight: float = 0.6  # of an upright UNKNOWN's probability, for a rotated reading to beat
    min_rotation_score: float = 0.1

    confident_probability: float = 0.75  # below it a crop is read in further variants
    confident_decay: float = 0.08  # how far that threshold falls with each variant
    max_variant_words: int = 1  # of a straight crop; the caller reads a line's uncertain words again one by one
    max_western_words: int = 3  # likewise, for the Western European network to read it too
    illegible_probability: float = 0.3  # below it the Western European network is tried, whatever the script
    min_variant_probability: float = 0.01  # below it a variant is not counted
    steep_ratio: float = 0.75  # of height to width, above which a word may run steeply through its crop
    legible_probability: float = 0.55  # below it such a crop is read along steep paths
    min_steep_probability: float = 0.3
