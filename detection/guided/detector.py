"""The default detector: the published stages, guided by the learned text prior."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from detection.classifier import create_classifiers, read_classifiers, sigmoid, stack_features
from detection.guided.atlas import create_atlases
from detection.guided.candidates import CandidateSet, find_nested_duplicates, merge_candidate_sets
from detection.guided.cells import split_columns
from detection.guided.characters import WORD_FEATURES, create_word_candidates
from detection.guided.clear_print import create_print_candidates
from detection.guided.config import DEFAULT_CONFIG, SENSITIVE_CONFIG, GuidedConfig, LineConfig
from detection.guided.gaps import GAP_FEATURES, compute_gap_features, find_cell_starts, split_segments
from detection.guided.lines import Grouping, LineSplitter, group_candidates
from detection.guided.maps import HEIGHT
from detection.guided.mask import draw_mask
from detection.guided.prior import PriorMaps, TextPrior
from detection.guided.proposals import label_line_kernels, propose_lines, propose_words
from detection.guided.region_features import CHARACTER_FEATURES
from detection.guided.verifier import SPACE_HEAD, TEXT_HEAD, Verifier, extract_gap_crop, extract_word_crop
from detection.guided.words import create_lines
from detection.lines import Row
from detection.types import Detection, Line, Trace
from ocrbase.models import read_settings

CLASSIFIERS = "guided.json"
# By each classifier's key in that file.
FEATURE_NAMES = {
    "letters": CHARACTER_FEATURES,
    "words": WORD_FEATURES,
    "gaps": GAP_FEATURES,
    "print_gaps": GAP_FEATURES,
}


def read_guided_classifiers(directory: Path) -> dict[str, Any]:
    return read_classifiers(directory / CLASSIFIERS, added_names=["print_gaps"])


class GuidedDetector:
    def __init__(self, directory: Path, device: str = "cpu", threads: int = 1) -> None:
        read_settings(directory, "detector")
        self.classifiers = create_classifiers(
            read_guided_classifiers(directory), FEATURE_NAMES, directory / CLASSIFIERS
        )
        self.prior = TextPrior(directory, device, threads)
        self.verifier = Verifier(directory, device, threads)

    def detect(
        self, rgb: np.ndarray, mask: bool = False, trace: Trace | None = None, sensitive: bool = False
    ) -> Detection:
        config = SENSITIVE_CONFIG if sensitive else DEFAULT_CONFIG
        return self.detect_with_prior(rgb, self.prior.predict_maps(rgb, config.prior), config, mask, trace)

    def detect_with_prior(
        self, rgb: np.ndarray, prior: PriorMaps, config: GuidedConfig, mask: bool = False, trace: Trace | None = None
    ) -> Detection:
        if trace:
            trace.prior = np.dstack(list(prior.maps[:HEIGHT]))
        empty = Detection([], np.zeros(rgb.shape[:2], np.uint8) if mask else None)
        found = self.find_candidates(rgb, prior, config)
        if found is None:
            return empty
        probabilities = sigmoid(found.candidates.logits)
        is_confident = probabilities > config.lines.confident_probability
        is_probable = probabilities > config.min_probability
        is_probable &= ~find_nested_duplicates(found.candidates, is_confident, config)
        is_confident &= is_probable
        if not is_confident.any():
            return empty
        grouping = self.group(found, is_probable, rgb.shape[1::-1], config.lines, trace)
        rows = []
        group_ids = []
        is_selected = np.zeros(len(probabilities), bool)
        for group_id, group_rows in enumerate(self.split_groups(found, grouping, config.lines)):
            for row in group_rows:
                if is_confident[row.indices].any():
                    rows.append(row)
                    group_ids.append(group_id)
                    is_selected[row.indices] = True
        lines = self.split_words(rgb, prior, found, rows, group_ids, config)
        return Detection(lines, draw_mask(rgb, found.mask_layers, is_selected, config.mask_level) if mask else None)

    def find_candidates(self, rgb: np.ndarray, prior: PriorMaps, config: GuidedConfig) -> CandidateSet | None:
        """Return the lines of clear print, and the classified words on all other line kernels, if there are any."""
        line_labels = label_line_kernels(prior, config.proposals)
        lines, is_table = split_columns(rgb, propose_lines(prior, line_labels, config.proposals), config.proposals)
        sets = create_print_candidates(rgb, prior, lines, line_labels, config.clear_print, is_table)
        if sets:
            line_labels *= ~np.isin(line_labels, np.concatenate([part.candidates.line_ids for part in sets]))
        for atlas in create_atlases(rgb, propose_words(prior, line_labels, config.proposals), config.characters.atlas):
            found, features = create_word_candidates(atlas, self.classifiers["letters"], config.characters)
            logits = self.classifiers["words"].predict_logits(features)
            extract_crop = partial(extract_word_crop, rgb, found.candidates)
            logits = self.verifier.refine_logits(TEXT_HEAD, logits, np.True_, extract_crop, config.verifier)
            sets.append(found._replace(candidates=replace(found.candidates, logits=logits)))
        if not sets:
            return None
        found = merge_candidate_sets(sets)
        return found._replace(candidates=replace(found.candidates, logits=found.candidates.logits + config.logit_bias))

    # The two grouping stages are methods so that an ablation can override them.
    def group(
        self,
        found: CandidateSet,
        is_selected: np.ndarray,
        size: tuple[int, ...],
        config: LineConfig,
        trace: Trace | None,
    ) -> Grouping:
        return group_candidates(found, is_selected, size, config, trace)

    def split_groups(self, found: CandidateSet, grouping: Grouping, config: LineConfig) -> list[list[Row]]:
        splitter = LineSplitter(found.candidates, grouping, config)
        return [splitter.split_group(group) for group in grouping.groups]

    def split_words(
        self,
        rgb: np.ndarray,
        prior: PriorMaps,
        found: CandidateSet,
        rows: Sequence[Row],
        group_ids: Sequence[int],
        config: GuidedConfig,
    ) -> list[Line]:
        """Return the lines of `rows`, at least one: a line for each row, or for each cell of a row of print."""
        segments = split_segments(found, rows, config.words)
        is_line_start = find_cell_starts(segments, found.candidates, config.words)
        group_ids = np.take(group_ids, segments.row_ids[is_line_start]).tolist()
        segments = replace(segments, row_ids=is_line_start.cumsum() - 1)
        indices = segments.gap_indices
        features = compute_gap_features(segments, found.candidates, prior, config.words)
        is_print = found.candidates.is_print[segments.candidate_ids]
        is_beside_print = is_print[indices] | is_print[indices + 1]
        is_open = features["gap"] > np.where(is_beside_print, 0, -config.words.max_overlap)
        feature_rows = stack_features(features, GAP_FEATURES)
        logits = np.empty(len(indices))
        for name, is_selected in ("print_gaps", is_beside_print), ("gaps", ~is_beside_print):
            logits[is_selected] = self.classifiers[name].predict_logits(feature_rows[is_selected])
        logits = self.verifier.refine_logits(
            SPACE_HEAD,
            logits,
            is_open & ~is_beside_print,
            lambda gap: extract_gap_crop(rgb, found, segments, indices[gap]),
            config.verifier,
        )
        thresholds = np.where(features["is_same_kernel"], config.words.split_probability, config.words.join_probability)
        thresholds[is_beside_print] = config.words.print_probability
        is_word_start = np.ones(len(segments), bool)
        is_word_start[indices + 1] = is_open & (sigmoid(logits) > thresholds)
        return create_lines(found, segments, is_word_start, group_ids, config.words)
