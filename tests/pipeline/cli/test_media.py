"""Video and redaction through the command line, with the default models, and the examples of their docs."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pipeline import Reader, load, load_results, pages, process
from pipeline.cli.main import main
from tests.pipeline.videos import render_frame, write_video

ROOT = Path(__file__).parents[3]
EXPECTED_TEXTS = ["Fresh bread", "PLATFORM 4"]


@pytest.fixture(autouse=True)
def create_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = [render_frame((EXPECTED_TEXTS[0], 30, 40))] * 4 + [render_frame((EXPECTED_TEXTS[1], 60, 110))] * 8
    write_video("clip.mp4", frames, options={"movflags": "faststart"})
    shutil.copy(ROOT / "scene.jpg", "scene.jpg")
    for directory, name in ("videos", "clip.mp4"), ("photos", "scene.jpg"):
        Path(directory).mkdir()
        shutil.copy(name, directory)


def run_examples(page):
    """Run the commands and the Python examples of a docs page, and return its text."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    for command in re.findall(r"^python -m pipeline (.+)", text, re.MULTILINE):
        assert main(shlex.split(command, comments=True)) == 0
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    return text


def test_video_docs(capsys):
    [expected] = re.findall(r"```text\n(.*?)```", run_examples("video.md"), re.DOTALL)
    assert capsys.readouterr().out.startswith(expected)
    assert Path("clip.srt").read_text("utf-8").startswith("1\n00:00:00,000 --> 00:00:01,000\nFresh bread\n\n2\n")
    [row] = load_results("tracks.json")
    assert [(track.text, len(track.observations)) for track in row.tracks] == [("Fresh bread", 2), ("PLATFORM 4", 4)]


def test_redaction_docs():
    run_examples("redaction.md")
    words = Reader().run("scene.jpg").words

    def list_covered_words(path):
        pixels = load(path).pixels
        windows = (pixels[y - 8 : y + 8, x - 8 : x + 8] for x, y in np.mean([w.quad for w in words], 1).astype(int))
        return {word.text for word, window in zip(words, windows, strict=True) if window.max() < 8}

    assert list_covered_words("public/scene.jpg") == list_covered_words("covered.jpg") == {word.text for word in words}
    for path, matched in ("prices/scene.jpg", {"7:30", "£2.95"}), ("names.jpg", {"Harbour", "Café"}):
        assert matched <= list_covered_words(path)
        assert list_covered_words(path).isdisjoint({"Open", "daily", "PLATFORM"})


def test_batch_of_videos_equals_the_api_and_resumes():
    expected = Reader().track("clip.mp4")
    assert list(process(["clip.mp4", "videos/clip.mp4"], workers=2))[0] == expected
    assert main(["run", "clip.mp4", "-o", "out.json"]) == 0
    Path("clip.mp4").write_bytes(b"not read again")
    assert main(["run", "clip.mp4", "videos", "-o", "out.json", "--resume", "--workers", "1"]) == 0
    assert [row.tracks for row in load_results("out.json")] == [expected.tracks] * 2


def test_truncated_video_gives_its_tracks_and_an_error(capsys):
    Path("cut.mp4").write_bytes(Path("clip.mp4").read_bytes()[:-300])
    assert main(["run", "cut.mp4", "--format", "json"]) == 1
    output, messages = capsys.readouterr()
    row = json.loads(output)
    assert row["tracks"][0]["text"] == EXPECTED_TEXTS[0]
    assert "truncated" in row["error"]
    assert row["error"] in messages


def test_redaction_refuses_pdf_and_video_and_covers_every_tiff_page(capsys):
    first, second = (Image.fromarray(render_frame((text, 30, 40))) for text in EXPECTED_TEXTS)
    first.save("videos/scan.TIF", save_all=True, append_images=[second])
    first.save("videos/letter.pdf")
    assert main(["detect", "videos", "--redact", "out", "--workers", "1"]) == 1
    assert re.findall(r"a (\w+) cannot be redacted", capsys.readouterr().err) == ["video", "PDF"]
    assert [path.name for path in Path("out").glob("[!.]*")] == ["scan.TIF"]
    for original, copy in zip(pages("videos/scan.TIF"), pages("out/scan.TIF"), strict=True):
        assert not copy.pixels[original.pixels[..., 0] < 200].any()
