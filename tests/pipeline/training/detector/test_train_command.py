import itertools
import json
import random
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from detection import DEFAULT_MODEL_DIRECTORY
from detection.guided.network import PriorNetwork
from ocrbase.geometry import get_corners
from pipeline import Reader
from pipeline.cli.main import main
from pipeline.training import loop
from pipeline.training.detector import train
from pipeline.training.detector.prior import compute_batch_loss, export_prior, stack_crops
from pipeline.training.detector.scene_views import sample_crop
from pipeline.training.detector.scenes import Scene
from pipeline.training.export import load_weights
from tests.rendering import render_image

IMAGE = render_image((320, 240), ("Harbour", 160, 120, 50))
ROWS, COLUMNS = np.nonzero(IMAGE[..., 0] < 128)
QUAD = get_corners(COLUMNS.min(), ROWS.min(), COLUMNS.max(), ROWS.max())


@pytest.fixture
def data_directory(tmp_path):
    (directory := tmp_path / "data").mkdir()
    Image.fromarray(IMAGE).save(directory / "img_1.png")
    (directory / "gt_img_1.txt").write_text(",".join(map(str, QUAD.astype(int).ravel())) + ",Harbour\n")
    return directory


def train_detector(output_directory, data_directory, *options):
    arguments = ["--output", output_directory, "--data", data_directory, "--threads", 1, *options]
    return main(["train", "detector", *map(str, arguments)])


def measure_loss(model_directory):
    network = PriorNetwork().eval()
    load_weights(network, model_directory)
    crops = [sample_crop(Scene(IMAGE, [QUAD], [], []), random.Random(seed), on_text=True) for seed in range(4)]
    with torch.no_grad():
        return compute_batch_loss(network, *map(torch.from_numpy, stack_crops(crops))).item()


def test_training_repairs_a_prior_that_finds_no_text(tmp_path, data_directory, monkeypatch):
    start_directory = shutil.copytree(DEFAULT_MODEL_DIRECTORY, tmp_path / "start")
    network = PriorNetwork()
    load_weights(network, start_directory)
    for parameter in network.output.parameters():
        parameter.data *= 0.01
    network.output.bias.data[:3] = -2
    export_prior(network, start_directory)
    assert Reader(detector=start_directory).run(IMAGE).text == ""

    # The clock advances one second per step, so that the step count does not depend on the machine.
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    monkeypatch.setattr(loop, "_WARMUP_STEPS", 1)
    options = ["--start", start_directory, "--minutes", 0.4, "--batch", 3, "--rate", 0.003, "--rendered", 0.01]
    assert train_detector(tmp_path / "model", data_directory, *options) == 0
    assert measure_loss(tmp_path / "model") < 0.5 * measure_loss(start_directory)
    assert Reader(detector=tmp_path / "model").run(IMAGE).text == "Harbour"


def test_the_paper_preset_fits_new_classifiers(tmp_path, data_directory):
    rng = np.random.default_rng(0)
    clutter = Image.fromarray(rng.integers(0, 256, (12, 16, 3), np.uint8)).resize((320, 240))
    for index in range(2, 10):
        clutter.rotate(13 * index).save(data_directory / f"img_{index}.png")
        (data_directory / f"gt_img_{index}.txt").touch()
    assert train_detector(tmp_path / "model", data_directory, "--preset", "paper") == 0
    fitted, shipped = (
        json.loads((d / "paper.json").read_text()) for d in (tmp_path / "model", DEFAULT_MODEL_DIRECTORY)
    )
    assert fitted != shipped
    assert Reader("paper", detector=tmp_path / "model").run(IMAGE).text == "Harbour"


def test_words_in_any_script_reach_the_synthesizers(tmp_path, data_directory, monkeypatch):
    (tmp_path / "words.txt").write_text("гавань\n", encoding="utf-8")
    lines = []
    monkeypatch.setattr(
        train, "train_prior", lambda *arguments: lines.append(arguments[-1].sample_line(random.Random(0), 20))
    )
    for name in "fit_guided", "fit_print_gaps", "train_verifier":
        monkeypatch.setattr(train, name, lambda *arguments: None)
    assert train_detector(tmp_path / "model", data_directory, "--words", tmp_path / "words.txt") == 0
    assert "гавань" in lines[0].lower()


def test_fitted_paper_classifiers_are_not_replaced(tmp_path, capsys):
    for name in "paper.json", "checkpoint.pt":
        (tmp_path / name).write_text("mine")
    assert train_detector(tmp_path, tmp_path, "--preset", "paper") == 2
    assert (tmp_path / "paper.json").read_text() == "mine"
    assert "already holds fitted" in capsys.readouterr().err
