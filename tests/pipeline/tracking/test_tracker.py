"""Association and merging, on rendered frames with scripted readings."""

import gc
import pickle
import random

import numpy as np
import pytest

from pipeline.result import Line, Observation, Track, Word
from pipeline.tracking.association import Tracker
from pipeline.tracking.config import TrackingConfig
from pipeline.tracking.consensus import ReadingPool
from pipeline.tracking.frames import ChangeDetector, GrayFrame
from pipeline.tracking.tracklet import Tracklet
from tests.pipeline.videos import FONT, FRAME_SIZE, render_frame

CONFIG = TrackingConfig()


def create_line(text, left=40, top=40, *, reading="", confidence=0.98):
    """Return the line that `text` fills at (left, top), read as `reading` if given; None is an unread line."""
    x1, y1, x2, y2 = np.add(FONT.getbbox(text), (left, top) * 2).clip(0, FRAME_SIZE * 2)
    quad = ((x1, y1), (x2, y1), (x2, y2), (x1, y2))
    text = text if reading == "" else reading
    words = [Word(quad, confidence, word) for word in (text.split() if text else [None])]
    return Line(quad, confidence, words, "regions", text)


def track_script(script):
    """Return the tracks of (labels, lines) frames at 4 a second; `lines` is None if they are read as rendered."""
    tracker = Tracker(CONFIG)
    for index, (labels, lines) in enumerate(script):
        lines = [create_line(*label) for label in labels] if lines is None else lines
        tracker.update_frame(index / 4, GrayFrame(render_frame(*labels)), lines)
        tracker.record_interval(index / 4, (index + 1) / 4)
    return tracker.finish_tracks(len(script) / 4)


def summarize_tracks(script):
    return [(track.text, track.start, track.end) for track in track_script(script)]


def repeat_label(text, count, lines=None):
    return [([(text, 40, 40)] if text else [], lines)] * count


def test_moving_lines_are_one_track_each():
    script = [([("Exit", 10 + 35 * index, 20), ("Gate 12", 200 - 25 * index, 120)], None) for index in range(7)]
    first, second = track_script(script)
    assert (first.text, second.text) == ("Exit", "Gate 12")
    assert [item.time for item in first.observations] == [index / 4 for index in range(7)]
    assert [item.quad for item in first.observations] == [create_line(*labels[0]).quad for labels, _ in script]


def test_equal_signs_stay_apart():
    script = [([("Sale", 20 + 9 * index, 30), ("Sale", 150 + 9 * index, 30)], None) for index in range(6)]
    lefts = [np.diff([item.quad[0][0] for item in track.observations]).tolist() for track in track_script(script)]
    assert lefts == [[9] * 5] * 2


def test_scrolling_list_of_similar_rows():
    script = [
        ([(f"Item {row}", 40, top) for row in range(8) if 0 < (top := 10 + 40 * row - 28 * index) < 160], None)
        for index in range(8)
    ]
    assert [track.text for track in track_script(script)] == [f"Item {row}" for row in range(8)]


@pytest.mark.parametrize(
    ("first", "second"),
    [("Platform 4", "Platform 5"), ("Hello", "World"), ("I do not know", "No."), ("12:01", "12:02")],
)
def test_changed_text_starts_another_track(first, second):
    assert summarize_tracks(repeat_label(first, 4) + repeat_label(second, 3)) == [(first, 0, 1), (second, 1, 1.75)]


def test_short_occlusion_is_bridged_and_a_long_absence_is_not():
    sign = repeat_label("Exit", 4)
    assert summarize_tracks(sign + repeat_label("", 4) + sign) == [("Exit", 0, 3)]
    assert summarize_tracks(sign + repeat_label("", 8) + sign) == [("Exit", 0, 1), ("Exit", 3, 4)]


def test_visible_sign_survives_missed_detections():
    sign = repeat_label("Exit", 3)
    assert summarize_tracks(sign + repeat_label("Exit", 14, []) + sign) == [("Exit", 0, 5)]


@pytest.mark.parametrize("order", ["WWSWSWW", "SSWWWWW", "WWWWWSS"])
def test_line_split_in_some_frames_is_one_track(order):
    halves = [create_line("Fresh"), create_line("bread", 40 + FONT.getlength("Fresh "))]
    script = [repeat_label("Fresh bread", 1, halves if kind == "S" else None)[0] for kind in order]
    assert summarize_tracks(script) == [("Fresh bread", 0, 1.75)]


def test_alternating_confident_misreading_is_one_track():
    readings = ["SUNMER", "SUMMER", "SUMMER", "SUNMER", "SUNMER", "SUMMER", "SUMMER", "SUMMER"]
    script = [repeat_label("SUMMER", 1, [create_line("SUMMER", reading=reading)])[0] for reading in readings]
    assert summarize_tracks(script) == [("SUMMER", 0, 2)]


def test_line_entering_the_frame_gets_its_whole_text():
    positions = [(260, "Harb"), (255, "Harb"), (250, "Harb"), (245, "Harb"), (220, "Harbour"), (140, ""), (100, "")]
    script = [
        ([("Harbour Cafe", left, 40)], [create_line("Harbour Cafe", left, reading=reading)])
        for left, reading in positions
    ]
    assert summarize_tracks(script) == [("Harbour Cafe", 0, 1.75)]


@pytest.mark.parametrize("step", [1, -1])
def test_line_wider_than_the_frame_is_stitched(step):
    text = "The harbour bridge will close on Monday for repairs"
    script = []
    for start in range(0, 32, 4)[::step]:
        label = text, -FONT.getlength(text[:start]), 40
        script.append(([label], [create_line(*label, reading=text[start : start + 25].strip())]))
    assert summarize_tracks(script) == [(text, 0, 2)]


@pytest.mark.parametrize(("confidence", "expected"), [(0.5, []), (0.97, [("Exit", 1, 1.25)])])
def test_transient_line_needs_confidence(confidence, expected):
    transient = repeat_label("Exit", 1, [create_line("Exit", confidence=confidence)])
    assert summarize_tracks(repeat_label("", 4) + transient + repeat_label("", 4)) == expected


def test_unread_lines_are_tracked_by_appearance():
    labels = [("Harbour" if index < 4 else "Tickets", 40 + 12 * index, 40) for index in range(8)]
    script = [([label], [create_line(*label, reading=None)]) for label in labels]
    assert summarize_tracks(script) == [(None, 0, 1), (None, 1, 2)]


def compute_consensus(readings):
    pool = ReadingPool(CONFIG)
    for text, confidence in readings:
        pool.add_line(create_line("x", reading=text, confidence=confidence), is_cropped=False)
    return pool.compute_consensus().text


def test_consensus_combines_words_from_different_frames():
    readings = ["0pen daily from", "Open daiIy from", "Open daily frorn"]
    assert compute_consensus([(text, 0.8) for text in readings]) == "Open daily from"


def test_confident_reading_outweighs_uncertain_ones():
    assert compute_consensus([("Exlt", 0.5)] * 3 + [("Exit", 0.99)]) == "Exit"


@pytest.mark.parametrize("seed", range(20))
def test_consensus_recovers_the_text_from_random_errors(seed):
    rng = random.Random(seed)
    expected = " ".join("".join(rng.choices("abcdefgh", k=rng.randint(3, 7))) for _ in range(rng.randint(1, 4)))
    readings = [
        "".join(rng.choice(["", "x", f"{character} "]) if rng.random() < 0.05 else character for character in expected)
        for _ in range(100)
    ]
    assert compute_consensus([(text, rng.uniform(0.7, 0.9)) for text in readings]) == expected


def test_change_detector_ignores_noise_but_not_one_digit():
    detector = ChangeDetector(CONFIG.change_threshold)
    frame = render_frame(("12:08", 40, 40), size=(1920, 1080))
    noisy = (frame + np.random.default_rng(0).integers(-8, 9, frame.shape, np.int16)).astype(np.uint8)
    changed = render_frame(("12:09", 40, 40), size=(1920, 1080))
    assert [detector.check_changed(pixels) for pixels in (frame, noisy, changed)] == [True, False, True]


def test_change_detector_accumulates_a_fade():
    detector = ChangeDetector(CONFIG.change_threshold)
    changes = [detector.check_changed(np.full((8, 8, 3), level, np.uint8)) for level in range(0, 35, 5)]
    assert changes == [True, False, False, True, False, False, True]


def test_long_track_takes_little_memory():
    quad = create_line("Exit").quad
    observations = [Observation(index / 4, quad) for index in range(2000)]
    track = Track(0, 500, 1, observations)
    assert len(pickle.dumps(track)) < 45 * len(observations)
    assert list(track.observations) == observations
    assert (track.observations[-1], track.observations[1:3]) == (observations[-1], tuple(observations[1:3]))


def test_finished_tracklets_are_released():
    tracker = Tracker(CONFIG)
    frame = GrayFrame(render_frame())
    texts = [f"Slide {index:03}" for index in range(200)]
    for index, text in enumerate(texts):
        tracker.update_frame(index, frame, [create_line(text)])
        tracker.record_interval(index, index + 1)
    gc.collect()
    assert sum(type(item) is Tracklet for item in gc.get_objects()) < 60
    assert [track.text for track in tracker.finish_tracks(len(texts))] == texts
