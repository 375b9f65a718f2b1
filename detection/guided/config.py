"""Thresholds of the default preset. Unless a comment says otherwise, lengths are in text heights."""

from dataclasses import dataclass, replace

from detection.config import GroupingConfig, MserConfig, SplitConfig


@dataclass(frozen=True)
class DetailConfig:
    """Locating fine print by its edges. Densities are fractions of a block's pixels."""

    min_short_side: int = 900  # pixels; the image is halved while it stays above this
    block_size: int = 16  # pixels of the halved image
    row_step: int = 4
    max_flat_step: int = 5  # gray levels between neighboring pixels
    min_edge_step: int = 12
    min_edge_density: float = 0.006
    min_edge_sum: float = 0.1  # of both directions' densities over a connected area; less is a speck
    min_print_step: int = 22
    min_print_density: float = 0.2  # both directions together
    min_direction_density: float = 0.02
    min_print_flat_density: float = 0.6  # of the flattest neighboring block
    min_document_print_ratio: float = 0.36  # of the blocks that have edges
    min_print_blocks: int = 200  # in one connected area, unless the image is a document
    min_dense_blocks: int = 120  # of print, for the print pass to replace the base pass and its zooms
    patch_size: tuple[int, int] = (128, 64)  # pixels
    patch_grid: tuple[int, int] = (2, 3)


@dataclass(frozen=True)
class BlendConfig:
    """Blending two scale passes. Heights are in network pixels."""

    height_range: tuple[float, float] = (13, 90)  # that a pass predicts well
    coarse_weight: float = 0.6  # a coarse pass may take several rows for one
    paragraph_size: int = 9  # cells that span a few rows of small text
    min_paragraph_rows: float = 2.5
    min_paragraph_coverage: float = 0.15
    full_paragraph_coverage: float = 0.25
    border_cells: int = 6  # near a window's edges, where its pass has less weight


@dataclass(frozen=True)
class PriorConfig:
    """Scale passes. Heights and areas are in network pixels."""

    base_area: int = 230_000
    max_area: int = 48_000_000
    max_scale: float = 2
    min_short_side: int = 24
    coarse_ratio: int = 3
    max_probe_scale: float = 0.8  # above this base scale, no print is too small for the base pass
    min_probe_fraction: float = 0.25  # of the probe's cells with edges, that must be text
    min_dense_fraction: float = 0.7  # the same, for the print pass to replace the base pass and its zooms
    probe_quantile: float = 0.3
    print_height: float = 14  # that the print pass scales the probed height to
    min_zoom: float = 2  # of the print pass over the base pass; below it, the base pass and its zooms suit the text
    min_document_zoom: float = 0.5
    print_margin: int = 16
    faded_margin_ratio: int = 3  # for windows whose borders may cut text
    small_height: float = 19  # text below this gets a pass at twice the scale
    small_print_height: float = 9  # the same in an image with dense print
    max_zoom_count: int = 3
    min_zoom_probability: float = 0.35
    min_window_score: float = 1.5  # sum of the squared probabilities of small text
    zoom_budget: int = 420_000  # for each round, not counting windows above dense_window_score
    dense_window_score: float = 0.06  # for each cell
    tile_cells: int = 176  # the side of the largest square that the network takes at once, which bounds its memory
    context_cells: int = 8
    detail: DetailConfig = DetailConfig()
    blend: BlendConfig = BlendConfig()


@dataclass(frozen=True)
class CellConfig:
    """Kernels that run down a table's column. Lengths are in the height of the words beside them."""

    min_coherence: float = 0.7  # of the kernels' directions, modulo a right angle
    max_width: float = 3
    min_height: float = 1.8  # a lower kernel may be one cell at a wrong angle
    margin: float = 0.7
    text_height_pixels: int = 14
    min_contrast_ratio: float = 0.3  # of a pixel row with text, to the highest
    height_range: tuple[float, float] = (0.55, 1.4)  # of a cell
    max_offset: float = 0.3  # from the center of a word's row
    min_cell_fraction: float = 0.75  # of the pixel rows with text


@dataclass(frozen=True)
class ProposalConfig:
    word_threshold: float = 0.42  # probability at a word kernel's boundary
    line_threshold: float = 0.5
    min_peak_probability: float = 0.5
    min_word_cells: int = 2
    weak_threshold: float = 0.15  # the same for kernels that count only as clear print on a page
    min_weak_peak_probability: float = 0.2
    weight_offset: float = 0.15  # the weight of a cell at the boundary
    moment_weight: float = 4  # of a kernel's own long axis against the predicted direction
    min_curve_cells: int = 6
    min_quadratic_length: float = 2
    min_cubic_length: float = 5
    min_curve_rise: float = 0.3
    max_log_height_change: float = 0.8
    max_inset_ratio: float = 0.75  # of the kernel's length
    # Short lines take the direction of the long ones, if those agree.
    max_short_length: float = 4
    min_directed_length: float = 2  # of a kernel that votes for the dominant direction
    min_dominant_length: float = 6  # of all those
    min_direction_coherence: float = 0.9
    max_snap_angle: float = 0.3  # radians
    max_snap_rise: float = 0.4  # over the length of a line that is shorter than max_snap_length
    max_snap_length: float = 12
    max_undirected_length: float = 1.5  # a kernel this short is snapped from any angle
    cells: CellConfig = CellConfig()


@dataclass(frozen=True)
class AtlasConfig:
    height_range: tuple[int, int]  # of the text in a crop, in pixels
    margin: tuple[float, float]  # beyond a proposal's ends and sides
    mser: MserConfig
    max_area: int = 1_000_000  # pixels; more crops go into further atlases, which bounds MSER's memory


@dataclass(frozen=True)
class PrintConfig:
    """Lines of clear print, which need no character or word classifier."""

    atlas: AtlasConfig = AtlasConfig((14, 14), (2.0, 0.46), MserConfig(delta=1, min_area=2, max_nested_ratio=1))
    max_kernel_thickness: float = 0.2  # standard deviation across the line; two rows have more
    thickness_tolerance: float = 0.3  # cells
    max_isolated_length: float = 1.5  # of a single character or mark
    min_curved_length: float = 12
    min_page_length: float = 100  # of all clear lines, for an image to be a page
    min_page_lines: int = 8
    min_probability: float = 0.6  # of a line's kernel; among min_peer_lines it may be lower, at their usual height
    min_peer_lines: int = 3
    usual_height_range: tuple[float, float] = (0.6, 1.5)  # as a fraction of the median
    min_small_length: float = 5  # of a line below that range
    max_height_ratio: float = 2.5  # to the median; larger text needs the finer fit of the word candidates
    min_contrast: float = 24  # gray levels
    # Flatness is the fraction of a crop's pixels at its background level: exactly, or on a page within a tolerance.
    min_flatness: float = 0.45
    min_page_flatness: float = 0.5  # of the lines that make an image a page
    page_tolerance: float = 0.1  # as a fraction of the contrast
    min_page_fraction: float = 0.5  # of the length of all probable lines
    max_noise: float = 0.015  # the opposite polarity's amplitude, as a fraction of the text's
    max_page_noise: float = 0.3
    levels: tuple[float, ...] = (0.3, 0.6)  # at which regions are extracted, as fractions of the contrast
    min_rule_length: float = 2.5
    rule_band: tuple[float, float] = (-0.05, 0.85)  # rules are erased above and below this, from the text's top
    center_band: tuple[float, float] = (-0.06, 1.08)  # that holds a region's center
    middle_band: tuple[float, float] = (0.3, 0.7)  # that a character spans, if it also touches another row
    max_underscore_center: float = 1.4
    min_underscore_aspect: float = 2
    min_underscore_width: float = 0.4
    max_region_height: float = 1.5
    min_line_size: float = 0.3  # of a line's largest region; smaller is a speck
    max_character_gap: float = 0.2  # within a word
    max_mark_gap: float = 0.6  # between a proposal and the marks beyond its ends
    max_end_gap: float = 1.5  # between a proposal's end and its last region
    min_coverage: float = 0.5
    # A line's logit is logit_bias + logit_slope * (p - 0.5). p is its kernel's probability or, since an isolated
    # character's kernel is weak, its text probability less text_penalty.
    text_penalty: float = 0.25
    logit_bias: float = 2
    logit_slope: float = 8


@dataclass(frozen=True)
class MarkConfig:
    """Signs and punctuation at a word's ends, which the character classifier rejects."""

    max_level_difference: float = 0.2  # from the characters' gray level, as a fraction of their contrast
    max_overhang: float = 0.2  # above or below the characters
    max_overshoot: float = 0.1  # beyond the proposal's end
    min_area: float = 0.012
    # A dash is thin, so its level is less exact, and the prior often stops short of it.
    max_dash_height: float = 0.25
    min_dash_aspect: float = 1.5
    max_dash_level_difference: float = 0.35
    max_dash_overshoot: float = 0.4


@dataclass(frozen=True)
class CharacterConfig:
    atlas: AtlasConfig = AtlasConfig((20, 30), (0.5, 0.32), MserConfig(delta=6, min_area=4, max_nested_ratio=0.75))
    # A sign's frame is long, and is hollow or flat.
    min_frame_width: float = 1.5
    max_frame_fill: float = 0.17
    max_frame_height: float = 0.3
    min_probability: float = 0.65  # of a region that shapes the word
    min_mask_probability: float = 0.25
    max_overhang: float = 0.22  # beyond the proposal's sides
    area_exponent: float = 0.15  # favors the larger of nested regions
    spacing: float = 0.12  # on each side of a character, that counts as covered
    min_coverage: float = 0.6  # of the proposal's length, or else it gets a fallback region
    min_mask_coverage: float = 0.5
    # Characters may stop margin * (base_inset + confidence) inside a proposal's edge. Further in, MSER missed one.
    base_inset: float = 0.3
    unfitted_inset: float = 0.08
    marks: MarkConfig = MarkConfig()


@dataclass(frozen=True)
class VerifierConfig:
    min_logit: float = -2.5  # between the trees' min_logit and max_logit, the network may change the decision
    max_logit: float = 3.0
    tree_weight: float = 0.7
    network_weight: float = 0.7  # on new images the network is overconfident, and finds too little text
    biases: tuple[float, float] = (0.2, 0)  # for each head


@dataclass(frozen=True)
class LineConfig:
    grouping: GroupingConfig = GroupingConfig(min_side=0.1, min_cue_range=0.3, max_distance=0.86)
    max_grouped_regions: int = 200  # above this, each candidate is grouped by its most probable regions
    split: SplitConfig = SplitConfig(max_gap=3)
    confident_probability: float = 0.76  # a line needs one such candidate
    min_word_length: float = 1.5  # shorter candidates are a character or two
    # Neighbors on one line kernel.
    min_height_ratio: float = 0.7
    cue_weight: float = 0.15  # lowers min_height_ratio where the cues agree
    max_gap: float = 2
    # Neighbors on different line kernels. The maximum gaps are multiplied by the cues' agreement.
    min_join_height_ratio: float = 0.6
    max_join_offset: float = 0.35
    max_join_overlap: float = 0.5
    max_print_overlap: float = 4  # lines of print may both include the marks between them
    print_space: float = 0.7  # a gap in print that is joined whatever the cues say
    max_word_gap: float = 1.0
    max_character_gap: float = 2.0
    max_block_gap: float = 0.9  # a block has columns
    min_block_words: int = 6
    print_word_length: float = 4  # by which a line of print is counted as words


@dataclass(frozen=True)
class WordConfig:
    # A gap may be a space if it is above min_gap, and above gap_offset + median_gap_weight * the candidate's median.
    min_gap: float = 0.1
    gap_offset: float = 0.08
    median_gap_weight: float = 0.7
    split_probability: float = 0.8  # of a space within a word kernel: overruling the prior takes more evidence
    join_probability: float = 0.4  # of a space between two
    print_probability: float = 0.8  # of a space in print
    max_overlap: float = 0.5  # candidates that overlap more are one kernel that broke inside a character
    margin_pixels: float = 0.75
    large_height: float = 60  # pixels; smaller or uncertain characters reach further than their regions
    base_margin: float = 0.02
    uncertainty_margin: float = 0.6
    fallback_inset: float = 0.05  # that the prior leaves around large characters
    min_directed_length: float = 2.5  # of a candidate whose own direction is more exact than its line's
    max_clipped_angle: float = 0.2  # radians
    max_upright_angle: float = 0.25
    max_aligned_characters: int = 12
    alignment_tolerance: float = 0.06
    alignment_tolerance_pixels: float = 0.3
    tilt_penalty: float = 10
    upright_bonus: float = 0.3
    min_cell_gap: float = 1.2  # ends a line of print, if also above cell_gap_ratio times the line's median word gap
    cell_gap_ratio: float = 1.5
    min_space_gap: float = 0.4
    min_spaced_gaps: int = 4  # for that median to count
    min_print_gap: float = 0.15
    min_print_segment_height: float = 0.7  # that a gap is divided by, so that those around a dash do not seem wide
    min_print_height: float = 0.45  # a flatter word of print, such as a dash, takes its line's height
    print_margin: float = 0.04
    line_margin: float = 0.025


@dataclass(frozen=True)
class GuidedConfig:
    prior: PriorConfig = PriorConfig()
    proposals: ProposalConfig = ProposalConfig()
    clear_print: PrintConfig = PrintConfig()
    characters: CharacterConfig = CharacterConfig()
    verifier: VerifierConfig = VerifierConfig()
    min_nested_ratio: float = 1.6  # of a candidate's height to that of the print within it
    max_nested_count: int = 2  # a candidate that holds more lines of print is not text
    min_probability: float = 0.45  # of any candidate in a line
    logit_bias: float = 0  # added to every candidate's
    lines: LineConfig = LineConfig()
    words: WordConfig = WordConfig()
    mask_level: float = 0.34  # from the background's color to the character's, at which a pixel is text


DEFAULT_CONFIG = GuidedConfig()
SENSITIVE_CONFIG = replace(
    DEFAULT_CONFIG,
    prior=PriorConfig(
        base_area=700_000, min_zoom_probability=0.2, min_window_score=0.5, zoom_budget=1_200_000, small_print_height=12
    ),
    proposals=ProposalConfig(word_threshold=0.25, min_peak_probability=0.3, weak_threshold=0.1),
    logit_bias=4,
)
