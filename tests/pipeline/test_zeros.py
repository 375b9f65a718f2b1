import pytest

from ocrbase.geometry import get_corners
from pipeline import Reader
from pipeline.alignment import RecognizedWord
from pipeline.zeros import resolve_zeros
from tests.rendering import render_image


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("12|O|7", "12|0|7"),
        ("31 g|o g|O mg||7 g", "31 g|0 g|0 mg||7 g"),
        ("A|B|O|AB", "A|B|O|AB"),
        ("12|O Porto|7", "12|O Porto|7"),
        ("1|2|3|X|Y|O|Z", "1|2|3|X|Y|O|Z"),
        ("12|O Rh|7", "12|O Rh|7"),
        ("O|O", "O|O"),
        ("", ""),
    ],
)
def test_only_an_o_among_numbers_becomes_zero(column, expected):
    lines = [
        [RecognizedWord(get_corners(x, y, x + 1, y + 1), text, 0.7) for x, text in enumerate(line.split())]
        for y, line in enumerate(column.split("|"))
    ]
    resolve_zeros(lines)
    assert "|".join(" ".join(word.text for word in words) for words in lines) == expected


def test_a_table_has_zeros_unless_they_are_not_allowed():
    rows = {"Harbour": "24", "Market": "0", "Station": "36", "Bridge": "0", "Garden": "57", "Tunnel": "48"}
    cells = [(text, 110 + 260 * x, 50 + 50 * y, 32) for y, row in enumerate(rows.items()) for x, text in enumerate(row)]
    table = render_image((460, 360), *cells)
    assert Reader().run(table).text.split() == [text for row in rows.items() for text in row]
    assert "0" not in Reader(allow="O123456789").run(table).text
