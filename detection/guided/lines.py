"""Groups the candidates by evidence accumulation, and splits the groups into lines."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from detection.classifier import sigmoid
from detection.grouping import CUES, accumulate_evidence, compute_cue_labels
from detection.guided.atlas import trace_boxes
from detection.guided.candidates import Candidates, CandidateSet
from detection.guided.config import LineConfig
from detection.lines import Row, split_lines
from detection.tables import find_offsets, group_indices
from detection.types import Trace
from ocrbase.geometry import fit_rectangle, get_axes, get_extents, interpolate_edges

LABEL_WEIGHTS = np.array([1] * len(CUES) + [len(CUES)] * 2)  # of each cue, the word kernel and the line kernel
_OUTLINE_FRACTIONS = np.linspace(0, 1, 4)


class Grouping(NamedTuple):
    groups: list[np.ndarray]  # of candidate indices
    cue_labels: np.ndarray  # int (m, len(CUES)): of the regions that were grouped, sorted by candidate
    offsets: np.ndarray  # int (candidate_count + 1,): each candidate's rows of `cue_labels`

    def measure_agreement(self, first: int, second: int) -> float:
        """Return the fraction of cue labels that two candidates' regions share."""
        first_labels, second_labels = (self.cue_labels[self.offsets[i] : self.offsets[i + 1]] for i in (first, second))
        return float((first_labels[:, None] == second_labels).mean())


class _Gap(NamedTuple):
    before: int  # candidate indices
    after: int
    width: float
    angle: float  # of the line


def group_candidates(
    found: CandidateSet, is_selected: np.ndarray, size: tuple[int, ...], config: LineConfig, trace: Trace | None = None
) -> Grouping:
    """Group the selected candidates, at least one, by the consensus of their regions' cues and the prior's kernels."""
    ids = found.cue_candidate_ids
    order = np.lexsort((-found.cue_regions["score"], ids))
    order = order[is_selected[ids[order]]]
    if len(order) > config.max_grouped_regions:
        ranks = np.arange(len(order)) - np.searchsorted(ids[order], ids[order])
        order = order[ranks < max(config.max_grouped_regions // is_selected.sum(), 1)]
    ids = ids[order]
    offsets = find_offsets(ids, len(is_selected))
    selected = np.flatnonzero(is_selected)
    if len(selected) == 1 and not trace:
        return Grouping([selected], np.zeros((len(ids), len(CUES)), int), offsets)
    regions = found.cue_regions[order]
    cue_labels = compute_cue_labels(regions, size, config.grouping)
    all_labels = np.column_stack([cue_labels, ids, found.candidates.line_ids[ids]])
    region_groups = accumulate_evidence(all_labels, config.grouping, LABEL_WEIGHTS)
    if trace:
        # A character that was not in the sample is shown with the labels of its candidate's first region.
        is_shown = is_selected[found.characters.candidate_ids]
        rows = offsets[found.characters.candidate_ids[is_shown]]
        if len(rows) == len(regions):
            rows = np.argsort(order)
        trace.regions = list(found.characters.outlines[is_shown])
        trace.cue_labels = list(cue_labels[rows])
        trace.group_ids = list(region_groups[rows])
    # A candidate's regions share both kernel labels, which outweigh the cues, so its first one speaks for it.
    groups = [selected[group] for group in group_indices(region_groups[offsets[selected]])]
    return Grouping(groups, cue_labels, offsets)


class LineSplitter:
    """Splits groups of one image's candidates into rows."""

    def __init__(self, candidates: Candidates, grouping: Grouping, config: LineConfig) -> None:
        self._candidates = candidates
        self._grouping = grouping
        self._config = config
        boxes = trace_boxes(candidates.boxes, len(_OUTLINE_FRACTIONS))
        self._outlines = candidates.map_to_image(np.arange(len(candidates)), boxes)
        self._is_confident = sigmoid(candidates.logits) > config.confident_probability
        self._aspects = candidates.lengths / candidates.heights

    def split_group(self, group: np.ndarray) -> list[Row]:
        """Split each line kernel into rows, then join rows into lines. Row indices are those of the candidates."""
        config = self._config
        kernels = group_indices(self._candidates.line_ids[group])
        singles = [Row(group[i : i + 1], angle) for i, angle in enumerate(self._candidates.angles[group].tolist())]
        rows = [row for kernel in kernels for row in self._split_rows([singles[i] for i in kernel], self._is_same_row)]
        if len(kernels) == 1:
            return rows
        aspects = self._aspects[group]
        is_print = self._candidates.is_print[group]
        word_counts = np.where(is_print, np.ceil(aspects / config.print_word_length), 1)
        is_word = self._is_confident[group] & self._candidates.has_regions[group]
        is_word &= is_print | (aspects > config.min_word_length)
        is_block = word_counts[is_word].sum() >= config.min_block_words
        return self._split_rows(rows, partial(self._is_same_line, is_block))

    def _split_rows(self, rows: list[Row], is_connected: Callable[[_Gap], bool]) -> list[Row]:
        if len(rows) == 1:
            return rows
        outlines = np.array([self._get_outline(row) for row in rows])
        lengths = self._candidates.lengths
        heights = self._candidates.heights
        weights = np.array([sum(lengths[row.indices].tolist()) ** 2 / heights[row.indices[0]] for row in rows])
        directions = weights * np.exp([2j * row.angle for row in rows])
        lines = []
        for indices, angle in split_lines(outlines, self._config.split, directions):
            if len(indices) == 1:
                lines.append(rows[indices[0]])
                continue
            parts = [rows[i].indices[:: 1 if math.cos(rows[i].angle - angle) > 0 else -1] for i in indices]
            boxes = get_extents(outlines[indices], angle)
            widths = (boxes[1:, 0] - boxes[:-1, 2]).tolist()
            gaps = [_Gap(a[-1], b[0], width, angle) for (a, b), width in zip(pairwise(parts), widths, strict=True)]
            if splits := [position for position, gap in enumerate(gaps, 1) if not is_connected(gap)]:
                for part in np.split(indices, splits):
                    lines += self._split_rows([rows[i] for i in part], is_connected)
            else:
                lines.append(Row(np.concatenate(parts), angle))
        return lines

    def _get_outline(self, row: Row) -> np.ndarray:
        if len(row.indices) == 1:
            return self._outlines[row.indices[0]]
        quad = fit_rectangle(self._outlines[row.indices].reshape(-1, 2), row.angle)
        return np.concatenate(interpolate_edges(quad, _OUTLINE_FRACTIONS))

    def _get_heights(self, gap: _Gap) -> list[float]:
        return sorted([self._candidates.heights[gap.before], self._candidates.heights[gap.after]])

    def _is_same_row(self, gap: _Gap) -> bool:
        """Return whether collinear neighbors on one line kernel are one line."""
        config = self._config
        min_height, max_height = self._get_heights(gap)
        min_ratio = config.min_height_ratio - config.cue_weight * self._grouping.measure_agreement(
            gap.before, gap.after
        )
        return min_height > min_ratio * max_height and gap.width < config.max_gap * max_height

    def _is_same_line(self, is_block: bool, gap: _Gap) -> bool:
        """Return the same for neighbors on different kernels, where the cues' agreement sets the maximum gap."""
        config = self._config
        pair = [gap.before, gap.after]
        min_height, max_height = self._get_heights(gap)
        if is_block:
            max_gap = config.max_block_gap
        elif (self._aspects[pair] < config.min_word_length).all():
            max_gap = config.max_character_gap
        else:
            max_gap = config.max_word_gap
        if gap.width > max_gap * max_height or not self._is_confident[pair].all():
            return False
        first, second = self._candidates.polygons[pair].mean(axis=1) @ get_axes(gap.angle)[1]
        has_print = self._candidates.is_print[pair].any()
        max_overlap = config.max_print_overlap if has_print else config.max_join_overlap
        max_gap = max(max_gap * self._grouping.measure_agreement(*pair), config.print_space * has_print)
        return (
            min_height > config.min_join_height_ratio * max_height
            and abs(second - first) < config.max_join_offset * max_height
            and -max_overlap < gap.width / max_height < max_gap
        )
