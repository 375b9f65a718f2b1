import random

import cv2
import numpy as np
import pytest

from detection.guided.maps import STRIDE, TEXT
from ocrbase.geometry import get_corners
from pipeline.training.detector.scenes import Scene
from pipeline.training.detector.targets import compute_targets
from pipeline.training.synthesis.artwork import Artwork, bend_artwork, foreshorten_artwork
from pipeline.training.synthesis.fonts import FontCollection
from pipeline.training.synthesis.scenes import SceneSynthesizer
from pipeline.training.synthesis.texts import TextSampler


def test_rendered_letters_are_inside_their_polygons():
    synthesizer = SceneSynthesizer(FontCollection([]), TextSampler([]))
    blank = Scene(np.full((256, 256, 3), 128, np.uint8), [], [], [])
    scenes = [synthesizer(blank, random.Random(seed)) for seed in range(20)]
    text = np.array([compute_targets(scene)[0, TEXT] for scene in scenes]).repeat(STRIDE, 1).repeat(STRIDE, 2)
    foreground = np.array([scene.foreground for scene in scenes]) > 127
    assert foreground.any(axis=(1, 2)).sum() >= 18
    assert (text[foreground] > 0).mean() > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_polygons_follow_their_words_when_bent_and_foreshortened(seed):
    rng = random.Random(seed)
    layers = np.zeros((60, 300, 2), np.uint8)
    layers[15:45, np.r_[20:140, 160:280]] = 255
    artwork = Artwork(layers, [get_corners(20, 15, 140, 45), get_corners(160, 15, 280, 45)], [1])
    layers, polygons, _ = foreshorten_artwork(bend_artwork(artwork, rng.uniform(-2, 2)), rng)
    outlines = [(polygon - 0.5).round().astype(np.int32) for polygon in polygons]
    labelled = cv2.fillPoly(np.zeros_like(layers[..., 0]), outlines, 1) > 0
    foreground = layers[..., 0] > 127
    assert (foreground & labelled).sum() > 0.9 * (foreground | labelled).sum()
    assert polygons[0][0, 0] < polygons[1][0, 0]
