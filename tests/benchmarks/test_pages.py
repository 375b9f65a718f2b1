import numpy as np
import pytest

from benchmarks.page_layouts import LAYOUTS, generate_page
from benchmarks.pages import score_text

CORPUS = ["the", "market", "opens", "early", "on", "every", "second", "Saturday", "in", "spring."]


def test_the_score_counts_order_and_ignores_the_kind_of_whitespace():
    assert score_text("Tea\t2.10\nSoup 4.50", "Tea 2.10 Soup 4.50") == 1
    assert score_text("Tea Soup 2.10 4.50", "Tea 2.10 Soup 4.50") == 0.5
    assert score_text("many more words than expected", "Tea") == 0


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_seed_determines_a_page_whose_text_lies_inside_it(layout):
    page = generate_page(layout, 1, [None], CORPUS)
    assert page.text == generate_page(layout, 1, [None], CORPUS).text != generate_page(layout, 2, [None], CORPUS).text
    for cell in page.cells:
        word, x = cell.locate_words()[-1]
        assert 0 < cell.x < x + cell.font.getlength(word) < page.size[0]
        assert 0 < cell.y < page.size[1]


def test_words_are_drawn_where_their_cells_say():
    page = generate_page("menu", 0, [None], CORPUS)
    is_foreground = np.asarray(page.render()) < 128
    for cell in page.cells:
        for word, x in cell.locate_words():
            left, top, right, bottom = np.add(cell.font.getbbox(word, anchor="ls"), [round(x), round(cell.y)] * 2)
            assert is_foreground[top:bottom, left:right].any()
            is_foreground[top:bottom, left:right] = False
    assert not is_foreground.any()
