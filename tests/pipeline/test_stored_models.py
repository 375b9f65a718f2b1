"""Model directories of earlier formats open whole.

`paper-format-1.json.gz` is the file that release 0.1.0 shipped, and `recognizer-format-2.json` lists the tensors that
recognizers of formats 1 and 2 store. `recognizer-format-3` is release 0.6.0's, without its language model.
"""

import gzip
import json
import shutil
from pathlib import Path

import torch
from PIL import Image, ImageFont
from safetensors.torch import load_file, save_file

import detection
import recognition
from pipeline import Reader
from pipeline.cli.main import main
from pipeline.training.export import export, load_weights
from recognition.charset import LATIN, Charset
from recognition.crnn import CRNN
from tests.rendering import render_crop, render_image

FIXTURES = Path(__file__).with_name("fixtures")
FORMAT_3 = FIXTURES / "recognizer-format-3"


def test_paper_classifiers(tmp_path):
    stored = (FIXTURES / "paper-format-1.json.gz").read_bytes()
    (tmp_path / "paper.json").write_bytes(gzip.decompress(stored))
    reader = Reader("paper", detector=tmp_path)
    image = render_image((640, 240), ("Mind the gap", 320, 120, 60))
    assert [len(line.words) for line in reader.detect(image).lines] == [3]
    assert reader.run(image).text == "Mind the gap"


def test_a_format_3_recognizer_reads_and_fine_tunes_with_new_characters(tmp_path):
    assert (
        Reader(recognizer=FORMAT_3).run(render_image((640, 240), ("Mind the gap", 320, 120, 60))).text == "Mind the gap"
    )
    Image.fromarray(render_crop("Harbour")).save(tmp_path / "a.png")
    (tmp_path / "gt.txt").write_text('a.png, "Нarbour"', "utf-8")  # The first letter is Cyrillic.
    command = ["train", "recognizer", "--start", FORMAT_3, "--output", tmp_path / "new", "--data", tmp_path / "gt.txt"]
    assert main([*map(str, command), "--batch", "4", "--minutes", "0.002"]) == 0
    assert json.loads((tmp_path / "new/model.json").read_text("utf-8"))["characters"] == LATIN + "Н"
    assert Reader(recognizer=tmp_path / "new").read(render_crop("Station")).text == "Station"


def test_a_format_4_recognizer_reads_and_gains_a_fast_network(tmp_path):
    start = tmp_path / "start"
    shutil.copytree(recognition.DEFAULT_MODEL_DIRECTORY, start, ignore=shutil.ignore_patterns("fast.*", "*-words.npz"))
    settings = json.loads((start / "model.json").read_text("utf-8")) | {"format": 4}
    del settings["fast_count"]
    (start / "model.json").write_text(json.dumps(settings), "utf-8")
    weights = load_file(start / "weights.safetensors")
    stored = {name: value.clone() for name, value in weights.items() if not name.startswith("networks.3.")}
    save_file(stored, start / "weights.safetensors")
    line = "Passengers must keep their luggage with them at all times"
    assert Reader(recognizer=start).read(render_crop(line)).text == line

    (tmp_path / "font.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    command = ["train", "recognizer", "--start", start, "--output", tmp_path / "new", "--fonts", tmp_path / "font.ttf"]
    assert main([*map(str, command), "--only", "fast", "--batch", "4", "--minutes", "0.002"]) == 0
    assert load_file(tmp_path / "new/weights.safetensors").keys() == weights.keys()
    assert Reader(recognizer=tmp_path / "new").read(render_crop(line)).text == line


def test_a_recognizer_with_full_precision_and_no_spelling(tmp_path):
    model = CRNN(len(Charset(LATIN)), 1)
    load_weights(model, FORMAT_3)
    export(model, torch.zeros(1, 1, 32, 64), [0, 3], tmp_path, {})
    shape = {"height": 32, "base_width": 22, "width_per_aspect": 26}
    settings = {"format": 1, "kind": "recognizer", "characters": LATIN, "input": shape, "calibration": [1.1, 0.4]}
    (tmp_path / "model.json").write_text(json.dumps(settings))
    assert Reader(recognizer=tmp_path).read(render_crop("Station")).text == "Station"


def test_a_recognizer_without_blocks_trains_on_and_resumes(tmp_path):
    shapes = json.loads((FIXTURES / "recognizer-format-2.json").read_text())
    save_file({name: torch.full(shape, 0.01) for name, shape in shapes.items()}, tmp_path / "weights.safetensors")
    (tmp_path / "model.json").write_text(json.dumps({"format": 2, "kind": "recognizer", "characters": LATIN}))
    Image.fromarray(render_crop("Harbour")).save(tmp_path / "a.png")
    (tmp_path / "gt.txt").write_text('a.png, "Harbour"')
    directory = tmp_path / "new"
    command = ["train", "recognizer", "--start", tmp_path, "--output", directory, "--data", tmp_path / "gt.txt"]
    command = [*map(str, command), "--batch", "4"]
    assert main([*command, "--minutes", "0.01"]) == 0

    checkpoint = torch.load(directory / "checkpoint.pt")
    del checkpoint["settings"]["blocks"]
    torch.save(checkpoint, directory / "checkpoint.pt")
    assert main([*command, "--minutes", "0.02"]) == 0
    assert {name: list(value.shape) for name, value in load_file(directory / "weights.safetensors").items()} == shapes


def test_a_detector_without_a_verifier(tmp_path):
    shutil.copytree(
        detection.DEFAULT_MODEL_DIRECTORY, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("verifier")
    )
    assert (
        Reader(detector=tmp_path).run(render_image((640, 240), ("Mind the gap", 320, 120, 60))).text == "Mind the gap"
    )
