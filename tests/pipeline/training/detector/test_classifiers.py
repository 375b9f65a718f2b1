import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from detection import DEFAULT_MODEL_DIRECTORY, load_detector
from detection.classifier import BoostedTreeClassifier
from detection.guided.detector import CLASSIFIERS, FEATURE_NAMES
from detection.guided.verifier import SPACE_HEAD, TEXT_HEAD, VERIFIER
from ocrbase.geometry import get_corners
from pipeline.training.config import Run
from pipeline.training.detector import boosting
from pipeline.training.detector.guided import fit_guided
from pipeline.training.detector.scenes import Scene
from pipeline.training.detector.verifier import VerifierTrainingConfig, find_verifier_examples, fit_verifier
from tests.rendering import render_image

SIGN = render_image((640, 240), ("Harbour Street", 320, 120, 60))
SCENE = Scene(SIGN, [get_corners(100, 85, 335, 155), get_corners(345, 85, 540, 155)], [], [])


def test_stored_trees_keep_what_was_learned():
    rows = np.random.default_rng(0).random((3000, 4))
    labels = (rows[:, 0] > 0.3) & (rows[:, 2] < 0.6)
    trees = boosting.fit_trees(rows[:2000], labels[:2000], boosting.EnsembleShape(40, 3))
    classifier = BoostedTreeClassifier(trees, "abcd")
    assert abs(classifier.predict_probabilities(rows[2000:]) - labels[2000:]).mean() < 0.03
    assert classifier.predict_probabilities(np.zeros(0)).shape == (0,)


def test_fitting_repairs_a_character_classifier_that_rejects_everything(tmp_path, monkeypatch):
    shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path, dirs_exist_ok=True)
    stored = json.loads((tmp_path / CLASSIFIERS).read_text())
    stored["letters"] = {"features": [[0]], "thresholds": [[0]], "leaves": [[-9, -9]], "bias": 0}
    (tmp_path / CLASSIFIERS).write_text(json.dumps(stored))
    rng = np.random.default_rng(0)
    noisy = [(SIGN + cv2.blur(rng.normal(0, 40, SIGN.shape), (3, 3))).clip(0, 255).astype(np.uint8) for _ in range(7)]
    lines = load_detector("default", tmp_path).detect(noisy[0], sensitive=True).lines
    assert {line.source for line in lines} == {"prior"}

    monkeypatch.setattr(boosting, "MIN_CLASS_EXAMPLES", 30)
    foreground = (SIGN[..., 0] < 128).astype(np.uint8) * 255
    fit_guided(tmp_path, [replace(SCENE, image=image, foreground=foreground) for image in noisy[1:]])
    fitted = json.loads((tmp_path / CLASSIFIERS).read_text())
    assert fitted["letters"]["feature_names"] == list(FEATURE_NAMES["letters"])
    assert fitted["words"] == stored["words"]  # too few examples
    assert [line.source for line in load_detector("default", tmp_path).detect(noisy[0]).lines] == ["regions"]


@pytest.mark.parametrize("has_verifier", [True, False])
def test_the_verifier_trains_and_leaves_a_directory_that_opens(tmp_path, has_verifier):
    ignore = None if has_verifier else shutil.ignore_patterns(VERIFIER)
    shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path, dirs_exist_ok=True, ignore=ignore)
    config = VerifierTrainingConfig(
        confident_fraction=1, minutes_per_example=0.01 / 400, batch_size=4, calibration_count=4
    )
    examples = list(find_verifier_examples(tmp_path, [SCENE], config))
    assert [example.label for example in examples if example.head_index == TEXT_HEAD] == [True, True]
    assert sum(example.label for example in examples if example.head_index == SPACE_HEAD) == 1

    examples = [examples[0]._replace(head_index=head, label=label) for head in (0, 1) for label in (True, False)]
    fit_verifier(Run(tmp_path, 1, 1, 1), examples * 100, config)
    trained, default = (directory / VERIFIER for directory in (tmp_path, DEFAULT_MODEL_DIRECTORY))
    assert sorted(path.name for path in trained.iterdir()) == sorted(path.name for path in default.iterdir())
    assert (trained / "weights.safetensors").read_bytes() != (default / "weights.safetensors").read_bytes()
    assert [len(line.words) for line in load_detector("default", tmp_path).detect(SIGN).lines] == [2]
