"""`train recognizer`, for a moment at a time."""

import itertools
import json
from contextlib import suppress

import pytest
import torch
from PIL import Image, ImageFont
from safetensors.torch import load_file

from ocrbase.models import read_settings
from pipeline import Reader
from pipeline.cli.main import main
from pipeline.cli.train import lock_directory
from pipeline.training.config import Run
from pipeline.training.datasets import SkippedSamples, read_source
from pipeline.training.loop import fit
from pipeline.training.recognizer import train
from pipeline.training.recognizer.data import collect_words
from pipeline.training.recognizer.language_model import fit_language_model
from pipeline.training.synthesis.texts import WordList
from recognition import DEFAULT_MODEL_DIRECTORY
from recognition.inputs import InputShape
from tests.rendering import render_crop

QUICK = ["--minutes", "0.002", "--batch", "4"]


@pytest.fixture(autouse=True)
def shorten_calibration(monkeypatch):
    monkeypatch.setattr(train, "_CALIBRATION_COUNT", 8)


@pytest.fixture
def labels(tmp_path):
    rows = {"a.png": "Harbour", "b.png": "აmega", "c.png": "", "d.png": "long" * 30}
    for name in rows:
        Image.fromarray(render_crop("Harbour")).save(tmp_path / name)
    (tmp_path / "e.png").write_text("not an image")
    rows["e.png"] = "x"
    (tmp_path / "gt.txt").write_text("".join(f'{name}, "{text}"\n' for name, text in rows.items()), "utf-8")
    return str(tmp_path / "gt.txt")


def test_fine_tuning_names_bad_rows_adds_characters_and_resumes(tmp_path, labels, capsys):
    directory = tmp_path / "model"
    command = ["train", "recognizer", "--output", str(directory), "--data", labels, "--val", labels, *QUICK]
    assert main(command) == 0
    messages = capsys.readouterr().err
    for cause, name in ("empty labels", "c"), ("labels too long for their crop", "d"), ("unreadable images", "e"):
        assert f"skipped 1 {cause}: {tmp_path / name}.png" in messages
    assert "word error 50.0%" in messages
    shipped_characters = read_settings(DEFAULT_MODEL_DIRECTORY, "recognizer")["characters"]
    assert read_settings(directory, "recognizer")["characters"] == shipped_characters + "ა"
    missing_names = {path.name for path in DEFAULT_MODEL_DIRECTORY.iterdir() if not (directory / path.name).exists()}
    assert missing_names == {"western.onnx"}  # It is not trained, so it would outvote what was learned.
    assert Reader(recognizer=directory).read(render_crop("Station")).text == "Station"

    step_count, _, seconds = torch.load(directory / "checkpoint.pt")["progress"]
    assert main([*command, "--minutes", str(seconds / 60 + 0.002), "--sift"]) == 0
    assert torch.load(directory / "checkpoint.pt")["progress"][0] > step_count


def test_only_the_named_scripts_network_changes_and_a_tied_run_resumes(tmp_path):
    (tmp_path / "font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    directory = tmp_path / "model"
    command = ["train", "recognizer", "--output", str(directory), "--fonts", str(tmp_path / "font.ttf"), *QUICK]
    assert main([*command, "--only", "Latn"]) == 0
    checkpoint = torch.load(directory / "checkpoint.pt")
    assert [name for name in checkpoint["parts"][0] if "descriptors" in name] == ["networks.0.output.descriptors"]
    assert main([*command, "--only", "Latn", "--minutes", str(checkpoint["progress"][2] / 60 + 0.002)]) == 0
    shipped, trained = (load_file(path / "weights.safetensors") for path in (DEFAULT_MODEL_DIRECTORY, directory))
    assert shipped.keys() == trained.keys()
    assert {name.split(".")[1] for name in shipped if not torch.equal(shipped[name], trained[name])} == {"0"}


def test_from_scratch_the_charset_is_the_labels_and_deepening_happens_once(tmp_path, labels):
    command = ["train", "recognizer", "--output", str(tmp_path / "m"), "--data", labels, "--start", "scratch", *QUICK]
    for _ in range(2):
        assert main([*command, "--deepen"]) == 0
        settings = json.loads((tmp_path / "m/model.json").read_text("utf-8"))
        assert (settings["blocks"], set(settings["characters"])) == (1, set("Harbour აmega"))


def test_fonts_alone_are_enough_from_scratch(tmp_path):
    (tmp_path / "font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    command = [
        "train",
        "recognizer",
        "--output",
        tmp_path / "m",
        "--start",
        "scratch",
        "--fonts",
        tmp_path / "font.ttf",
    ]
    assert main([*map(str, command), *QUICK]) == 0
    assert set("Harbour 7:30") < set(read_settings(tmp_path / "m", "recognizer")["characters"])


@pytest.mark.parametrize(("value", "problem"), [("0.5", "needs --fonts"), ("50", "more than 1"), ("0", "positive")])
def test_a_rendered_fraction_that_cannot_be_met_is_refused(tmp_path, labels, capsys, value, problem):
    with suppress(SystemExit):
        main(["train", "recognizer", "--output", str(tmp_path / "m"), "--data", labels, "--rendered", value])
    assert problem in capsys.readouterr().err and not (tmp_path / "m").exists()


def test_a_finished_model_directory_is_not_overwritten(tmp_path, labels, capsys):
    (tmp_path / "model.onnx").write_text("mine")
    assert main(["train", "recognizer", "--output", str(tmp_path), "--data", labels, *QUICK]) == 2
    assert (tmp_path / "model.onnx").read_text() == "mine"
    assert "already holds a model" in capsys.readouterr().err


def test_a_second_run_into_one_directory_is_refused(tmp_path, labels, capsys):
    with lock_directory(tmp_path / "m"):
        assert main(["train", "recognizer", "--output", str(tmp_path / "m"), "--data", labels, *QUICK]) == 2
    assert "another" in capsys.readouterr().err


def test_a_run_whose_every_step_is_not_finite_fails_and_writes_nothing(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(16, 2))
    losses = ((model(torch.full((1, 16), torch.nan)).sum(), 1) for _ in itertools.count())
    with pytest.raises(ValueError, match="diverged"):
        fit(model, {"kind": "recognizer"}, Run(tmp_path, 0.001, 1, 0.01), lambda seed: losses, str)
    assert not list(tmp_path.iterdir())


def write_scene(directory, row):
    directory.mkdir(parents=True)
    Image.fromarray(render_crop("Harbour")).save(directory / "img_1.png")
    (directory / "gt_img_1.txt").write_text(f"2,2,140,2,140,36,2,36,{row}\n", "utf-8")


def test_data_takes_the_training_split_unless_another_is_named(tmp_path):
    write_scene(tmp_path / "ch4_test", "test")
    with pytest.raises(ValueError, match="icdar2015@SPLIT"):
        read_source(f"icdar2015:{tmp_path}")
    write_scene(tmp_path / "ch4_training", "train")
    for source, expected in ("icdar2015", "train"), ("icdar2015@test", "test"):
        assert [sample.items[0].text for sample in read_source(f"{source}:{tmp_path}")] == [expected]


def test_labels_in_other_scripts_are_kept(tmp_path):
    write_scene(tmp_path / "train", "Arabic,سلام")
    words = collect_words(read_source(f"mlt:{tmp_path}"), InputShape(), SkippedSamples()).words
    assert [word.text for word in words] == ["سلام"]


def test_a_language_model_is_fitted_only_to_a_long_word_list():
    words = ["".join(letters) for letters in itertools.product("абвгде", repeat=4)]
    assert fit_language_model([WordList(words[:999])], ["Harbour"]) is None
    known, unknown = fit_language_model([WordList(words)], ["Harbour"]).score_words(["harbour", "rubhoar"])
    assert known > unknown + 5
