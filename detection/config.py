"""The default model, and the thresholds of the stages that both presets share."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_MODEL_DIRECTORY = Path(__file__).with_name("model")


@dataclass(frozen=True)
class MserConfig:
    delta: int  # gray levels over which a region's area must be stable
    min_area: int
    max_nested_ratio: float  # of nested regions whose area ratio is above this, only the middle one stays


@dataclass(frozen=True)
class GroupingConfig:
    min_side: float = 0.004  # of a group's box in a cue's unit cube
    # If set, each cue is rescaled to the range that it spans, but at least this, and the position is left out.
    min_cue_range: float | None = None
    # If set, the consensus dendrogram is cut at this distance, instead of into its maximal meaningful groups.
    max_distance: float | None = None
    min_merge_probability: float = 0.002  # otherwise unanimous pairs beat every larger group
    max_partition_size: int = 2500  # regions clustered at once; their distances take 25 MB


@dataclass(frozen=True)
class SplitConfig:
    max_gap: float  # within a line, in text heights
    max_center_offset: float = 0.2  # of the members' mean center from the middle of their box, in box heights
    max_center_variation: float = 0.2  # coefficient of variation of those centers
    max_direction_sine: float = 0.35  # between the long axis and the members' own direction
    band_radius: float = 0.25  # of the band that a member projects across the line, in its heights
    row_radius: float = 0.3  # the same when rows touch
    row_bin_count: int = 24
    neighbor_count: int = 6  # that vote for the direction of a member's row
    neighbor_tolerance: float = 0.2  # across the row, in member sizes
    horizontal_bonus: float = 0.2
