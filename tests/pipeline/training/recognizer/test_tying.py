"""Output weights that similar characters share in training."""

import numpy as np
import pytest
import torch
from torch import nn

from pipeline.training.recognizer.tying import TiedLinear, describe_characters, untie_outputs
from pipeline.training.synthesis.fonts import Glyph


class BitmapFont:
    def __init__(self, bitmaps):
        self.characters = frozenset(bitmaps)
        self._bitmaps = bitmaps

    def get_glyph(self, character):
        return Glyph(self._bitmaps[character], 0, 0, 40)


def draw_strokes(rows=(), columns=()):
    bitmap = np.zeros((40, 40), np.uint8)
    for row in rows:
        bitmap[row : row + 4] = 255
    for column in columns:
        bitmap[:, column : column + 4] = 255
    return bitmap


def test_similar_glyphs_have_similar_descriptors():
    font = BitmapFont(
        {
            "一": draw_strokes([0])[:4],
            "三": draw_strokes([0, 18, 36]),
            "王": draw_strokes([0, 18, 36], [18]),
            "川": draw_strokes(columns=[0, 18, 36]),
            "州": draw_strokes([18], [0, 18, 36]),
        }
    )
    three, king, river, state, _, uncovered, latin = describe_characters("三王川州一龘a", [font])
    assert three @ king > three @ river and river @ state > king @ state
    assert not uncovered.any() and not latin.any()


def test_accented_letters_share_their_base_and_their_marks():
    a_acute, a_ogonek, e_acute, e_ogonek, plain = describe_characters("áąéęa", [])
    assert a_acute @ a_ogonek == a_acute @ e_acute == 1
    assert a_acute @ e_ogonek == 0 and not plain.any()


@pytest.mark.parametrize("seed", range(3))
def test_tying_and_untying_keep_the_outputs(seed):
    torch.manual_seed(seed)
    layer = nn.Linear(12, 5)
    features = torch.randn(4, 12)
    model = nn.Sequential(TiedLinear(layer, torch.randn(5, 3)))
    torch.testing.assert_close(model(features), layer(features))
    for parameter in model.parameters():
        nn.init.normal_(parameter)
    untied = untie_outputs(model)
    assert isinstance(untied[0], nn.Linear) and isinstance(model[0], TiedLinear)
    torch.testing.assert_close(untied(features), model(features))
