import tracemalloc

import numpy as np
import pytest

from detection.config import GroupingConfig
from detection.grouping import CUES, accumulate_evidence, compute_cue_labels
from detection.guided.config import LineConfig
from detection.guided.lines import LABEL_WEIGHTS
from detection.regions import OUTLINE_SIZE, REGION_DTYPE
from detection.tables import group_indices

SIGNS = [list(range(12)), list(range(12, 24))]


def get_partition(labels):
    return sorted(group.tolist() for group in group_indices(labels))


def create_signs(seed, heights, grays, surround_grays):
    """Return two rows of 12 regions, with each row's height and gray levels."""
    rng = np.random.default_rng(seed)
    sizes = np.repeat(heights, 12)[:, None]
    regions = np.zeros(24, REGION_DTYPE)
    origins = np.array([(100 + 45 * x + 160 * y, 200 + 400 * y) for y in (0, 1) for x in range(12)])
    regions["outline"] = np.linspace((0, 0), (0.7, 1), OUTLINE_SIZE) * sizes[..., None] + origins[:, None]
    regions["outline"] += rng.uniform(-2, 2, (24, 1, 2))
    for name, levels in ("color", grays), ("surround", surround_grays):
        regions[name] = np.repeat([[level, 128, 128] for level in levels], 12, axis=0) + rng.uniform(-3, 3, (24, 3))
    regions["stroke"] = sizes[:, 0] / 6
    regions["area"] = sizes[:, 0] ** 2 / 3
    return regions


def group_signs(cue_labels):
    """Return the default preset's partition when each sign is one word on a line kernel of its own."""
    kernel_ids = np.arange(24) // 12
    labels = np.column_stack([cue_labels, kernel_ids, kernel_ids])
    return get_partition(accumulate_evidence(labels, LineConfig().grouping, LABEL_WEIGHTS))


@pytest.mark.parametrize("max_distance", [None, 0.5])
def test_consensus_follows_the_majority_of_cues(max_distance):
    cue_labels = np.tile(np.repeat(np.arange(6), 4)[:, None], 11)
    cue_labels[:, 0] = 0
    cue_labels[:, 1] = np.arange(24) % 2
    group_ids = accumulate_evidence(cue_labels, GroupingConfig(max_distance=max_distance))
    assert get_partition(group_ids) == np.arange(24).reshape(6, 4).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_the_default_preset_separates_two_different_signs(seed):
    config = LineConfig().grouping
    cue_labels = compute_cue_labels(create_signs(seed, (14, 60), (30, 230), (220, 40)), (1000, 1000), config)
    for cue in "gray", "surround-gray", "top", "size", "color":
        assert get_partition(cue_labels[:, CUES.index(cue)]) == SIGNS
    assert get_partition(cue_labels[:, CUES.index("gradient")]) == [list(range(24))]
    assert group_signs(cue_labels) == SIGNS


@pytest.mark.parametrize("seed", range(4))
def test_the_default_preset_groups_two_rows_of_one_style(seed):
    config = LineConfig().grouping
    cue_labels = compute_cue_labels(create_signs(seed, (24, 24), (30, 30), (220, 220)), (1000, 1000), config)
    assert group_signs(cue_labels) == [list(range(24))]


def test_the_paper_presets_color_cues_separate_two_signs_from_clutter():
    rng = np.random.default_rng(0)
    clutter = np.zeros(80, REGION_DTYPE)
    sizes = rng.uniform(3, 150, (80, 1, 1))
    clutter["outline"] = rng.uniform(0, 850, (80, 1, 2)) + np.linspace((0, 0), (1, 1), OUTLINE_SIZE) * sizes
    for name in "color", "surround", "area", "stroke", "gradient":
        clutter[name] = rng.random(clutter[name].shape) * 255
    regions = np.concatenate([create_signs(0, (14, 60), (30, 230), (220, 40)), clutter])
    cue_labels = compute_cue_labels(regions, (1000, 1000), GroupingConfig())
    for cue in "gray", "surround-gray", "color":
        assert get_partition(cue_labels[:24, CUES.index(cue)]) == SIGNS
        assert np.isin(cue_labels[24:, CUES.index(cue)], cue_labels[:24, CUES.index(cue)]).mean() < 0.05


def test_many_regions_need_no_dense_matrix():
    count = 6000  # a dense float32 matrix would take 144 MB
    rng = np.random.default_rng(0)
    regions = np.zeros(count, REGION_DTYPE)
    regions["outline"] = rng.random((count, 1, 2)) * 4000 + rng.random((count, OUTLINE_SIZE, 2)) * 20
    for name in "color", "surround", "area", "stroke", "gradient":
        regions[name] = rng.random(regions[name].shape) * 255
    compute_cue_labels(regions[:700], (4020, 4020), GroupingConfig())  # imports SciPy
    tracemalloc.start()
    cue_labels = compute_cue_labels(regions, (4020, 4020), GroupingConfig())
    group_ids = accumulate_evidence(cue_labels, GroupingConfig())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(group_ids) == count
    assert peak < 70e6
