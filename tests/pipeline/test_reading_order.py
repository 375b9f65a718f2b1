"""Layout analysis on known boxes, without any model."""

import random
import textwrap
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import Line, Result, Word
from pipeline.reading_order import arrange_lines, gutters

PROSE = (
    "The town hall will open its new reading room to the public early next month, after two years of repairs to the "
    "roof and the old wooden floors. Market traders have asked for more parking near the square, as the number of "
    "visitors has grown since the bridge was opened in the spring. A vote on the plan is due before the end of the "
    "year, and work could start as soon as the money for it has been found by the council and its partners."
)
TO_HEBREW = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבגדהוזחטיכלמנסעפצקרשתךםןף")
PRICES = [("Tomato soup", "4.50"), ("Garlic bread", "3.20"), ("Grilled salmon", "14.90"), ("Tea", "2.10")]


def build_quad(x, y, width, height):
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def build_line(text, x, y, height=20, alignment=0.0):
    """Each character is half as wide as it is high, and `alignment` of the line lies to the left of x."""
    advance = height / 2
    left = x - alignment * advance * len(text)
    words = []
    position = 0
    for word in text.split():
        position = text.index(word, position)
        words.append(Word(build_quad(left + advance * position, y, advance * len(word), height), 1, word))
        position += len(word)
    return Line(build_quad(left, y, advance * len(text), height), 1, words, "regions", " ".join(text.split()))


def build_stack(texts, x, y, pitch=26, **options):
    return [[build_line(text, x, y + pitch * index, **options)] for index, text in enumerate(texts)]


def build_table(rows, xs, y, pitch=36, **options):
    return [
        [build_line(text, x, y + pitch * index, **options) for text, x in zip(row, xs, strict=True) if text]
        for index, row in enumerate(rows)
    ]


def build_prose(column_count, y, characters=30, row_count=6):
    texts = textwrap.wrap(PROSE * 2, characters)
    columns = (texts[row_count * index : row_count * (index + 1)] for index in range(column_count))
    return [
        row for index, column in enumerate(columns) for row in build_stack(column, index * (characters + 3) * 10, y)
    ]


def transform_line(line, transform):
    words = [replace(word, quad=transform(np.array(word.quad, float))) for word in line.words]
    return replace(line, quad=transform(np.array(line.quad, float)), words=words)


def rotate_rows(rows, degrees, offset=(0, 0)):
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    matrix = [[cos, sin], [-sin, cos]]
    return [[transform_line(line, lambda quad: quad @ matrix + offset) for line in row] for row in rows]


def format_rows(rows):
    return "\n".join("\t".join(line.text for line in row) for row in rows)


def arrange_rows(rows, image=None):
    lines = [line for row in rows for line in row]
    random.Random(0).shuffle(lines)
    return Result(1, 1, arrange_lines(lines, image))


LAYOUTS = {
    "menu": build_table(PRICES, (0, 500), 0),
    "form": build_table([("Name", "Maria Kowalski"), ("City", "Oslo"), ("Employer", "Harbour Cafe")], (0, 200), 0),
    "keypad": build_table(["123", "456", "789"], (0, 50, 100), 0, 50),
    "empty cells": build_table([("Item", "Qty", "Sum"), ("Nuts", "", "7"), ("", "3", "12")], (0, 150, 250), 0),
    "long cells": build_table(
        [("How do I reset my password", "Use the link on the sign in page"), ("Who can see it", "Only you")] * 2,
        (0, 320),
        0,
        48,
    ),
    "phrases and numbers": build_table(
        [(text[:24].strip(), text[24:].strip(), str(index)) for index, text in enumerate(textwrap.wrap(PROSE, 52)[:6])],
        (0, 280, 600),
        0,
        26,
    ),
    "centered table": build_table(
        [("Name", "Role"), ("Maria Kowalski", "Engineer"), ("Li Wei", "Head of sales"), ("Tom", "Chef")],
        (0, 250),
        0,
        alignment=0.5,
    ),
    "wrapped cell": [
        *build_table(
            [("Notes", "The first of three lines that"), ("", "wrap inside one cell of the")], (0, 120), 0, 26
        ),
        *build_table([("", "form, as prose does."), ("Owner", "Li Wei")], (0, 120), 52, 26),
    ],
    "receipt": [
        *build_stack(["CORNER SHOP", "12 HIGH STREET"], 150, 0, alignment=0.5),
        *build_table([("WHOLE MILK 1L", ""), ("", "2.38"), ("BREAD", "2.49"), ("TOTAL", "4.87")], (0, 260), 70, 24),
    ],
    "two columns": build_prose(2, 0),
    "narrow columns": build_prose(4, 0, 18),
    "staggered columns": [*build_prose(1, 0), *build_prose(2, 13)[6:]],
    "short last column": build_prose(2, 0)[:8],
    "title over the middle column": [[build_line("Local news", 400, -50, 32)], *build_prose(3, 0)],
    "footer": [*build_prose(2, 0), *build_table([("Town report", "Page 3")], (0, 560), 240)],
    "two articles": [*build_prose(3, 0), [build_line("Sport", 0, 180, 40)], *build_prose(3, 240)],
    "columns, then a table": [*build_prose(2, 0), *build_table(PRICES, (0, 200), 190)],
    "sidebar": [
        *build_stack(["General", "Network", "Privacy", "Updates"], 0, 0, 40),
        *build_table([("Address", "Main office"), ("Port", "8080"), ("Retries", "3")], (250, 400), 14, 52),
    ],
    "menu bar": [
        *build_table([("File", "Edit", "View", "Help")], (0, 70, 140, 210), -40),
        *build_stack(["General", "Network", "Privacy", "Updates"], 0, 0, 40),
        *build_stack(["Address", "Owner", "Status"], 200, 14, 52),
    ],
    "centered signs": [
        *build_stack(["Fresh bread", "Open daily from seven"], 0, 0, alignment=0.5),
        *build_stack(["Platform", "Trains to London"], 400, 0, alignment=0.5),
    ],
    "signs of two sizes": [*build_stack(["HOTEL", "ROYAL"], 0, 0, 60, height=50), *build_stack("ABCD", 300, 0)],
    "tilted signs": [
        *rotate_rows(build_stack(["Fresh bread", "Baked daily"], 0, 0), -10),
        *rotate_rows(build_stack(["Platform", "To London"], 0, 0), 10, (200, -30)),
    ],
    "top right, then bottom left": [[build_line("Exit here", 400, 0)], [build_line("Way out", 0, 200)]],
    "raised cents": [[build_line("$4", 0, 0, 80), build_line("99", 84, 0, 24)]],
    "tightly set": build_stack(["One line", "Another line", "A third"], 0, 0, 16),
}


@pytest.mark.parametrize("degrees", [0, 2, -33, 90, 180])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_at_any_tilt(layout, degrees):
    assert arrange_rows(rotate_rows(LAYOUTS[layout], degrees)).text == format_rows(LAYOUTS[layout])


@pytest.mark.parametrize("layout", ["menu", "form", "two columns", "footer", "title over the middle column"])
def test_right_to_left_scripts_mirror_the_order(layout):
    def mirror_line(line):
        mirrored = transform_line(line, lambda quad: quad[[1, 0, 3, 2]] * (-1, 1))
        return replace(mirrored, text=line.text.lower().translate(TO_HEBREW))

    rows = [list(map(mirror_line, row)) for row in LAYOUTS[layout]]
    assert arrange_rows(rows).text == format_rows(rows)


def test_vertical_columns_run_from_the_right():
    rows = rotate_rows(build_stack(["春眠不覺曉", "處處聞啼鳥", "夜來風雨聲"], 0, 0), 90)
    result = arrange_rows(rows)
    assert result.text == format_rows(rows)
    assert result.lines[0].quad[0][0] > result.lines[-1].quad[0][0]


def test_columns_of_a_script_without_spaces():
    texts = ["".join(map(chr, range(0x4E00 + 30 * index, 0x4E00 + 30 * index + 30))) for index in range(8)]
    rows = build_stack(texts[:4], 0, 0) + build_stack(texts[4:], 340, 0)
    assert arrange_rows(rows).text == format_rows(rows)


def test_columns_of_lines_that_were_only_detected():
    lines = [replace(line, text=None) for [line] in LAYOUTS["two columns"]]
    assert [line.quad for line in arrange_lines(lines[::-1])] == [line.quad for line in lines]


def test_a_skew_that_short_cells_do_not_show_is_found_from_their_positions():
    rows = [
        [build_line(f"{row}{column}", 200 * column - 2 * row, 40 * row + 10 * column) for column in range(5)]
        for row in range(8)
    ]
    assert arrange_rows(rows).text == format_rows(rows)


def test_a_line_that_crosses_a_gutter_is_split_there():
    rows = build_prose(2, 0)
    joined = build_line(rows[2][0].text.ljust(33) + rows[8][0].text, 0, 52)
    result = arrange_rows([*rows[:2], [joined], *rows[3:8], *rows[9:]])
    assert [(line.text, line.quad) for line in result.lines] == [(line.text, line.quad) for [line] in rows]


def test_a_tall_cell_does_not_mix_rows():
    rows = build_table(PRICES, (0, 500), 0)
    text = arrange_rows([*rows, [build_line("7", 250, 0, 128)]]).text
    assert text.replace("\t7\t", "\t") == format_rows(rows)


def test_lines_with_only_a_space_between_them_are_joined():
    row = [build_line("Mixed green", 0, 0), build_line("salad", 120, 0), build_line("7.50", 300, 0)]
    assert [line.quad for line in arrange_rows([row]).lines] == [
        build_line("Mixed green salad", 0, 0).quad,
        row[2].quad,
    ]
    assert arrange_rows([row]).text == "Mixed green salad\t7.50"


def test_wide_spaces_that_line_up_in_a_paragraph_are_no_gutter():
    texts = ["so the town hall will open  its new reading room to the"] * 3
    rows = build_stack([PROSE[:55], *texts, PROSE[:55]], 0, 0)
    assert arrange_rows(rows).text == format_rows(rows)


def test_the_background_tells_signs_from_a_table():
    first = build_stack(["Fresh bread", "Baked daily"], 30, 30)
    second = build_stack(["Way out", "Car park"], 230, 30)
    image = np.full((110, 350, 3), 240, np.uint8)
    image[:, 185] = 0
    assert arrange_rows(first + second, image).text == "Fresh bread\tWay out\nBaked daily\tCar park"
    image[:, 165:205] = (150, 70, 50)
    blocks = arrange_rows(first + second, image).blocks
    assert [block.text for block in blocks] == [format_rows(first), format_rows(second)]


def test_blocks_and_rows_are_counted_in_the_image():
    result = arrange_rows(LAYOUTS["columns, then a table"])
    assert [line.block for line in result.lines] == [0] * 6 + [1] * 6 + [2] * 8
    assert [line.row for line in result.lines] == [*range(12), 12, 12, 13, 13, 14, 14, 15, 15]


def test_work_is_linear_in_the_lines(monkeypatch):
    analyze_section = gutters._analyze_section
    box_counts = []

    def count_boxes(boxes, *arguments):
        box_counts.append(len(boxes))
        return analyze_section(boxes, *arguments)

    monkeypatch.setattr(gutters, "_analyze_section", count_boxes)
    rows = [row for index in range(40) for row in rotate_rows(LAYOUTS["two articles"], 0, (0, 520 * index))]
    assert arrange_rows(rows).text == format_rows(rows)
    assert sum(box_counts) < 8 * len(rows)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(*[st.tuples(st.integers(0, 60), st.integers(0, 60))] * 4), max_size=14))
def test_any_quads_come_out_once_each(quads):
    lines = [Line(quad, 1, [Word(quad, 1, f"w{index}")], "prior", f"w{index}") for index, quad in enumerate(quads)]
    arranged = arrange_lines(lines, np.random.default_rng(0).integers(0, 256, (50, 50, 3), np.uint8))
    assert sorted(word.text for line in arranged for word in line.words) == sorted(line.text for line in lines)
    for indices in [line.block for line in arranged], [line.row for line in arranged]:
        assert set(np.diff([-1, *indices])) <= {0, 1}
