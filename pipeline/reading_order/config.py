"""The thresholds of layout analysis. Lengths are in text heights and angles in radians, unless stated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FrameConfig:
    min_direction_agreement: float = 0.7
    """Below this fraction of lines near the median direction, the horizontal lines set the direction."""
    max_inherited_angle: float = 0.08
    """A region whose text is tilted further from its parent's frame gets its own."""
    max_inlier_angle: float = 0.2
    min_dewarp_lines: int = 6
    max_rotation: float = 0.08
    rotation_uncertainty: float = 0.4
    """How far the ends of a line may lie off its detected direction."""
    shear_limits: tuple[float, ...] = (0.15, 0.04, 0.01)
    """The range of each round of the search for the direction of columns."""
    max_row_drift: float = 0.5
    bin_size: float = 0.5
    search_steps: int = 21
    min_alignment_gain: float = 0.1
    """The relative gain in alignment that a correction at the end of its range must bring."""


@dataclass(frozen=True)
class ProseConfig:
    min_width: float = 6.0
    min_fill: float = 0.9
    """The fraction of the column's width that a line fills, together with the first word of the next."""
    min_coverage: float = 0.65
    max_line_gap: float = 1.9
    min_wrapped_fraction: float = 0.6
    max_tight_pitch: float = 1.75
    """In font sizes. Looser lines are spaced like the rows of a table, so more of them must wrap."""
    min_loose_wrapped_fraction: float = 0.75
    max_ragged_fraction: float = 0.15
    """Of lines that neither wrap nor end a paragraph. Raggeder text is prose only beside a column of its width."""
    min_ragged_width_ratio: float = 0.82
    min_indent: float = 0.8
    min_wrapped_streak: int = 5
    min_wrapped_word_count: int = 24
    """A shorter streak of wrapped lines is enough if it holds this many words."""
    min_word_count: float = 4.0
    min_long_word_count: float = 6.0
    """Lines of this many words are prose even where they do not fill their column."""
    min_lowercase_word_count: float = 2.2
    min_lowercase_fraction: float = 0.3
    min_width_ratio: float = 0.7
    """Between columns of one page."""
    min_gutter_ratio: float = 1.4
    """Of a gutter to the spaces between words."""
    min_enclosed_rows: int = 5
    """A shorter gap that is enclosed by a paragraph is a coincidence of spaces."""
    min_heading_ratio: float = 1.35
    max_margin_rows: int = 2
    """The rows of a page header or footer."""
    min_extra_gap: float = 0.5
    min_margin_gap: float = 1.6
    """Of a header or footer, beyond two line gaps. A blank line adds 1."""
    min_article_gap: float = 3.5
    """Across all columns, beyond two line gaps."""
    min_table_rows: int = 3
    min_cell_gap: float = 1.2
    max_cell_offset: float = 0.45


@dataclass(frozen=True)
class LayoutConfig:
    frame: FrameConfig = FrameConfig()
    prose: ProseConfig = ProseConfig()

    min_gutter_width: float = 0.6
    min_split_ratio: float = 1.7
    """Of a gap inside a detected line to its median space, for a gutter to pass through it."""
    word_width: float = 3.2
    """Of a word and its space, where there is no text or the script has no spaces."""
    core_fraction: float = 0.5
    """The part of a line's height that counts, so that tightly set lines stay separate."""
    bins_per_height: int = 5
    max_bin_count: int = 2000
    max_stagger_gap: float = 0.3
    """Lines on the two sides of a gutter count as level with each other up to this vertical gap."""
    mid_column_weight: float = 0.3
    max_depth: int = 32

    min_row_overlap: float = 0.4
    min_aligned_overlap: float = 0.55
    max_aligned_size_ratio: float = 2.0
    max_aligned_angle: float = 0.1
    min_oriented_aspect: float = 2.5
    """A shorter line's direction is too uncertain to compare."""
    row_distance_weight: float = 0.02
    row_neighbor_count: int = 3
    max_conflict_fraction: float = 0.4
    max_offset_spread: float = 0.35
    """The standard deviation of the vertical offsets between the cells of rows."""
    min_value_fraction: float = 0.6
    """Of numbers in a column of values, or of colons in a column of labels."""
    min_numeric_fraction: float = 0.25
    """Text with this fraction of numbers is a table, unless several of its rows conflict."""
    min_matched_fraction: float = 0.85
    max_sign_rows: int = 5
    min_centered_table_cells: int = 8
    max_sign_size_ratio: float = 1.4
    max_center_spread: float = 0.35
    max_button_gap: float = 6.0
    max_menu_gap: float = 3.0
    max_space_width: float = 0.9
    """In font sizes. Lines of one row that are closer are joined."""

    min_section_gap: float = 2.5
    min_block_gap: float = 1.2
    min_block_gap_ratio: float = 1.6
    """Of the gap between two blocks to the line gap beside it."""

    min_color_difference: int = 35
    """In 8-bit levels, in any channel."""
    min_boundary_width: float = 0.4
    sample_count: int = 48


CONFIG = LayoutConfig()
