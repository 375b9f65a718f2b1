import json
import shutil

import numpy as np
import pytest

from detection import DEFAULT_MODEL_DIRECTORY, load_detector
from detection.classifier import BoostedTreeClassifier
from tests.rendering import render_image

STUMP = {"features": [[1]], "thresholds": [[0.5]], "leaves": [[-2, 3]], "bias": 1}
SIGN = render_image((640, 240), ("Mind the gap", 320, 120, 60))
PRESETS = [("default", "guided.json"), ("paper", "paper.json")]


def copy_model(directory, file_name, edit_classifier):
    shutil.copytree(DEFAULT_MODEL_DIRECTORY, directory, dirs_exist_ok=True)
    stored = json.loads((directory / file_name).read_text())
    for classifier in stored.values():
        edit_classifier(classifier)
    (directory / file_name).write_text(json.dumps(stored))


def test_logits_are_the_leaves_plus_the_bias():
    rows = np.tile([[9, 0.5], [0, 0.6]], (400, 1))
    assert BoostedTreeClassifier(STUMP, "ab").predict_logits(rows).tolist() == [-1, 4] * 400


@pytest.mark.parametrize("feature_count", [1, 3])
def test_the_wrong_number_of_features_is_refused(feature_count):
    with pytest.raises(ValueError, match="takes 2 features"):
        BoostedTreeClassifier(STUMP, "ab").predict_logits(np.zeros((4, feature_count)))


def test_a_stored_feature_index_out_of_range_is_refused():
    with pytest.raises(ValueError, match="outside the 1 features"):
        BoostedTreeClassifier(STUMP, "a")


@pytest.mark.parametrize(("preset", "file_name"), PRESETS)
def test_other_feature_names_are_refused_on_load(tmp_path, preset, file_name):
    copy_model(tmp_path, file_name, lambda classifier: classifier["feature_names"].reverse())
    with pytest.raises(ValueError, match=f"{file_name}: classifier .* fitted on features"):
        load_detector(preset, tmp_path)


@pytest.mark.parametrize(("preset", "file_name"), PRESETS)
def test_classifiers_without_feature_names_give_the_same_result(tmp_path, preset, file_name):
    copy_model(tmp_path, file_name, lambda classifier: classifier.pop("feature_names"))
    [line] = load_detector(preset, tmp_path).detect(SIGN).lines
    [expected] = load_detector(preset).detect(SIGN).lines
    assert len(line.words) == 3
    assert np.array_equal(line.quad, expected.quad)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_newer_model_format_is_refused(tmp_path, preset):
    shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.json").write_text(json.dumps({"format": 99, "kind": "detector"}))
    with pytest.raises(ValueError, match="format 99"):
        load_detector(preset, tmp_path)
