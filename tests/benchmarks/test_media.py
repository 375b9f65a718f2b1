"""The metrics of the video and redaction benchmarks."""

import numpy as np

from benchmarks.redaction import compute_coverage
from benchmarks.video import Clip, count_outcomes
from evaluation.datasets import Item, Sample
from pipeline.result import Line, Observation, Track


def create_box(left, right):
    return np.array([[left, 40], [right, 40], [right, 60], [left, 60]], float)


def test_coverage_is_the_filled_fraction_inside_the_image():
    mask = np.zeros((100, 100), np.uint8)
    mask[:, :30] = 255
    assert [compute_coverage(mask, Item(create_box(*span))) for span in ((-9, 20), (20, 59), (50, 200))] == [1, 0.25, 0]


def test_counts_single_frames_consensus_and_duplicate_tracks():
    words = Item(create_box(10, 50), "Fresh"), Item(create_box(60, 100), "bread")
    clip = Clip(Sample("sign", None, words), seed=0, size=(400, 200), image_size=(200, 100))
    observations = [
        Observation(time, np.column_stack([create_box(10, 100), np.ones(4)]) @ clip.get_transform(time).T)
        for time in (0, 1)
    ]
    frames = [
        (item.time, [Line(item.quad, 1, (), "regions", text)])
        for item, text in zip(observations, ("Fresh bread", "Fresh broad"), strict=True)
    ]
    tracks = [Track(0, 2, 1, observations, "FRESH bread"), Track(1, 2, 1, observations[1:], "broad")]
    counts = count_outcomes(clip, frames, tracks)
    assert (counts["words"], counts["correct_tracks"], counts["frames"], counts["correct_frames"]) == (2, 2, 4, 3)
    assert (counts["lines"], counts["tracked_lines"], counts["tracks_on_lines"]) == (1, 1, 2)
