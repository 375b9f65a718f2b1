"""Thresholds of the paper preset."""

from dataclasses import dataclass, replace

from detection.config import GroupingConfig, MserConfig, SplitConfig


@dataclass(frozen=True)
class ChannelConfig:
    long_sides: tuple[int, int, int] = (1024, 512, 256)  # main channel; chromas and normalized gray; small copy
    illumination_window: tuple[int, int] = (31, 61)
    chroma_gain: int = 2
    mser: MserConfig = MserConfig(delta=7, min_area=14, max_nested_ratio=0.6)
    max_area_divisor: int = 6  # of the channel's area
    min_long_side: int = 6  # of a region's box, exclusive
    max_aspect_ratio: int = 15
    min_fill_ratio: float = 0.08
    max_region_count: int = 2500  # measured for each polarity, the most stable first


@dataclass(frozen=True)
class ProposalConfig:
    max_region_count: int = 600  # grouped for each polarity, the most probable first
    min_probability: float = 0.2  # of a grouped region
    min_isolated_probability: float = 0.4  # of a region that may be a line by itself
    max_overlap: float = 0.5  # of a region's box with a more probable one's, as a fraction of the larger
    grouping: GroupingConfig = GroupingConfig()
    split: SplitConfig = SplitConfig(max_gap=2.0)


@dataclass(frozen=True)
class CompletionConfig:
    """Adding regions that grouping left out of a line. Lengths are in text heights."""

    color_tolerance_ratio: float = 0.4  # of the line's contrast
    color_tolerance: int = 10
    min_same_color_probability: float = 0.05
    min_any_color_probability: float = 0.45
    min_extension_probability: float = 0.15  # of a region beyond the line's ends
    min_extension_height: float = 0.45
    max_gap: float = 1.2
    max_overhang: float = 0.2
    max_height_growth: float = 1.25
    max_angle_change: float = 0.3  # radians
    max_iterations: int = 12


@dataclass(frozen=True)
class ScoringConfig:
    min_line_probability: float = 0.12  # of a proposal that is scored as a whole
    hypothesis_count_range: tuple[int, int] = (25, 400)
    duplicate_iou: float = 0.85
    similar_iou: float = 0.6
    nested_overlap: float = 0.8
    min_score_ratio: float = 0.7  # of the image's best score, clipped to min_score_range
    min_score_range: tuple[float, float] = (0.03, 0.55)
    area_exponent: float = 0.05  # favors the larger of overlapping lines
    max_covered_fraction: float = 0.3
    completion: CompletionConfig = CompletionConfig()


@dataclass(frozen=True)
class PaperConfig:
    channels: ChannelConfig = ChannelConfig()
    proposals: ProposalConfig = ProposalConfig()
    scoring: ScoringConfig = ScoringConfig()
    min_space_probability: float = 0.65
    word_margin: float = 0.02  # in text heights
    line_margin: float = 0.12


DEFAULT_CONFIG = PaperConfig()
SENSITIVE_CONFIG = replace(DEFAULT_CONFIG, scoring=ScoringConfig(min_score_range=(0.03, 0.03)))
