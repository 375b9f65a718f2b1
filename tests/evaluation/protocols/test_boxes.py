"""Cases small enough to work out on paper, and properties that every box protocol must have."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.datasets import Item
from evaluation.datasets.sample import create_rectangle
from evaluation.protocols import score_boxes
from evaluation.registry import BOX_PROTOCOLS

FAST = settings(max_examples=20, derandomize=True, deadline=None, database=None)


def create_box(left, top, right, bottom, text="word", ignore=False):
    return Item(create_rectangle(left, top, right, bottom), text, ignore)


def rotate_polygon(item, angle):
    center = item.polygon.mean(axis=0)
    return (item.polygon - center) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] + center


def compute_rates(protocol, ground_truth, predicted):
    score = score_boxes(protocol, [ground_truth], [predicted])
    return pytest.approx((score["precision"], score["recall"]))


LINE = create_box(0, 0, 100, 10)
FAR = create_box(500, 500, 600, 510)


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        ([rotate_polygon(LINE, np.pi / 8 - 0.01)], (1, 1)),  # polygon IoU is far under a half, but upright it is 1
        ([rotate_polygon(LINE, np.pi / 8 + 0.01)], (0, 0)),
        ([rotate_polygon(LINE, np.pi - 0.1)], (1, 1)),
        ([np.roll(LINE.polygon, 1, axis=0)], (1, 1)),
        ([create_box(33, 0, 133, 10)], (1, 1)),  # 67 / 133
        ([create_box(0, 0, 50, 10)], (0, 0)),  # exactly a half
        ([LINE, LINE], (0.5, 1)),
    ],
)
def test_yao(predicted, expected):
    assert compute_rates("yao", [LINE], predicted) == expected


def test_yao_keeps_a_vertical_line_vertical():
    assert compute_rates(
        "yao", [create_box(0, 0, 10, 100)], [np.roll(create_box(0, 20, 10, 120).polygon, 1, axis=0)]
    ) == (1, 1)


def test_yao_counts_a_difficult_line_only_when_matched():
    ground_truth = [create_box(0, 0, 100, 10, ignore=True), FAR]
    assert compute_rates("yao", ground_truth, [FAR]) == (1, 1)
    assert compute_rates("yao", ground_truth, [LINE]) == (1, 0.5)


def test_lucas_divides_by_the_enclosing_box_and_averages_per_image():
    square = create_box(0, 0, 10, 10)
    score = score_boxes(
        "lucas", [[square], [square, FAR], [square]], [[create_box(5, 5, 15, 15)], [square, square], []]
    )
    shifted = 25 / 225
    assert score.values == pytest.approx(
        {"precision": (shifted + 1) / 3, "recall": (shifted + 0.5) / 3, "f": (shifted + 2 / 3) / 3}
    )


WHOLE = create_box(0, 0, 99, 9)
LEFT = create_box(0, 0, 44, 9)
RIGHT = create_box(55, 0, 99, 9)


@pytest.mark.parametrize("protocol", ["deteval", "icdar2013"])
def test_2013_edges_splits_merges_and_dont_cares(protocol):
    assert compute_rates(protocol, [WHOLE], [create_box(0, 0, 79, 9)]) == (
        1,
        1,
    )  # 80 of 100 columns, counted inclusively
    assert compute_rates(protocol, [WHOLE], [create_box(0, 0, 78, 9)]) == (0, 0)
    assert compute_rates(protocol, [WHOLE], [LEFT, RIGHT]) == (0.8, 0.8)
    assert compute_rates(protocol, [create_box(0, 0, 29, 9), create_box(70, 0, 99, 9)], [WHOLE]) == (1, 1)
    assert compute_rates(protocol, [create_box(0, 0, 99, 9, ignore=True), FAR], [LEFT, FAR]) == (1, 1)


def test_the_2013_scripts_differ_on_a_box_over_two_words():
    # Each word alone fills 45% of the box, so the first takes it as a split of one part.
    assert compute_rates("icdar2013", [LEFT, RIGHT], [WHOLE]) == (0.8, 0.4)
    assert compute_rates("deteval", [LEFT, RIGHT], [WHOLE]) == (1, 1)


def test_iou_takes_the_first_match_not_the_best():
    ground_truth = [LINE, create_box(40, 0, 140, 10)]
    predicted = [create_box(20, 0, 120, 10), LINE]
    assert compute_rates("iou", ground_truth, predicted) == (0.5, 0.5)
    assert compute_rates("iou", ground_truth, predicted[::-1]) == (1, 1)


def test_iou_thresholds_are_strict():
    assert compute_rates("iou", [LINE], [create_box(0, 0, 50, 10)]) == (0, 0)
    ground_truth = [create_box(0, 0, 100, 10, ignore=True), FAR]
    assert compute_rates("iou", ground_truth, [FAR, create_box(49, 0, 149, 10)]) == (1, 1)
    assert compute_rates("iou", ground_truth, [FAR, create_box(50, 0, 150, 10)]) == (0.5, 1)


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
def test_degenerate_detections_are_false_alarms(protocol):
    degenerate = [[[300, 300]], [[300, 300], [310, 310]], [[200, 200], [210, 210], [210, 200], [200, 210]]]
    assert compute_rates(protocol, [LINE], [LINE, *degenerate]) == (0.25, 1)


@pytest.mark.parametrize(
    ("ground_truth", "predicted", "competition", "folded"),
    [
        ("Exit", "EXIT", 1, 1),
        ("(exit)", "exit", 1, 1),
        ("(exit)", "exit)", 1, 1),
        ("exit!!", "exit", 0, 1),
        ("exit", "exit.", 0, 1),
        ("exit", "exlt", 0, 0),
        ("باب", "-", 0, 0),
        ("кафе1", "банк1", 0, 0),
        ("«Кафе»", "КАФЕ", 0, 1),
        ("Caf\u00e9", "Cafe\u0301", 1, 1),
        ("?", "", 0, 0),
    ],
)
def test_end_to_end_text_rules(ground_truth, predicted, competition, folded):
    score = score_boxes("end-to-end", [[create_box(0, 0, 9, 9, ground_truth)]], [[create_box(0, 0, 9, 9, predicted)]])
    assert (score["f"], score.variants["folded_36"]["f"]) == (competition, folded)


def test_a_misread_uses_up_the_ground_truth():
    assert compute_rates("end-to-end", [LINE], [create_box(0, 0, 100, 10, "ward"), LINE]) == (0, 0)


def test_invalid_arguments_are_rejected():
    for arguments in [("voc", [[]], [[]]), ("iou", [[]], []), ("iou", [[[1, 2, 3, 4]]], [[]])]:
        with pytest.raises(ValueError):
            score_boxes(*arguments)


corners = st.integers(0, 40)
sides = st.integers(1, 30)
boxes = st.builds(
    lambda x, y, w, h, ignore: create_box(x, y, x + w, y + h, ignore=ignore),
    corners,
    corners,
    sides,
    sides,
    st.booleans(),
)
scenes = st.lists(boxes, max_size=5)


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
@FAST
@given(scenes, scenes)
def test_scores_are_bounded_and_shift_invariant_and_a_false_alarm_only_lowers_precision(
    protocol, ground_truth, predicted
):
    baseline = score_boxes(protocol, [ground_truth], [predicted])
    assert all(0 <= value <= 1 for value in baseline.values.values())
    moved = [
        [Item(item.polygon + [64, -32], item.text, item.ignore) for item in items]
        for items in (ground_truth, predicted)
    ]
    assert compute_rates(protocol, *moved) == (baseline["precision"], baseline["recall"])
    with_false_alarm = score_boxes(protocol, [ground_truth], [[*predicted, FAR]])
    assert with_false_alarm["recall"] == baseline["recall"] and with_false_alarm["precision"] <= baseline["precision"]


@pytest.mark.parametrize("protocol", BOX_PROTOCOLS)
@FAST
@given(st.lists(st.tuples(boxes, st.floats(-3, 3)), min_size=1, max_size=4), st.randoms())
def test_the_ground_truth_itself_scores_one_in_any_order(protocol, lines, random):
    ground_truth = [Item(rotate_polygon(item, angle) + 200 * n, "word") for n, (item, angle) in enumerate(lines)]
    assert compute_rates(protocol, ground_truth, random.sample(ground_truth, len(ground_truth))) == (1, 1)
