import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

PATCH = "10,5,40,5,40,15,10,15"


@pytest.fixture
def scenes(tmp_path, save_image):
    save_image(tmp_path / "a.png")
    save_image(tmp_path / "b.jpg", orientation=6)
    for name, text in {"a": "<B>", "b": "31x11", "absent": "x"}.items():
        (tmp_path / f"gt_{name}.txt").write_text(f"{PATCH},{text}\n0,30,9,30,9,39,0,39,###")
    return tmp_path


def test_each_protocol_runs_its_own_task_in_the_stored_frame(run_evaluate, scenes):
    protocols = "--protocol iou --protocol end-to-end --protocol words --format json"
    status, out, err = run_evaluate("icdar", scenes, *protocols.split())
    iou, end_to_end, words = map(json.loads, out.splitlines())
    assert (status, err) == (0, "")
    assert iou.items() >= {"protocol": "iou", "images": 2, "f": 1, "missing": 1}.items()
    assert (end_to_end["f"], words["images"], words["accuracy"]) == (0.5, 2, 0.5)
    assert words["reliability"] == [{"from": 0.6, "to": 0.8, "words": 2, "confidence": 0.7, "accuracy": 0.5}]


def test_masks_are_scored_in_the_stored_frame(run_evaluate, tmp_path, save_image):
    save_image(tmp_path / "images/a.jpg", orientation=8)
    save_image(tmp_path / "masks/a.png")
    status, out, _ = run_evaluate("msrrc", tmp_path)
    assert status == 0
    assert len(re.findall(r"\| pixels .*\| 1 .*\| 1.0000 \[1.000, 1.000\] \|\n", out)) == 3


@pytest.mark.parametrize("protocol", ["iou", "words"])
def test_an_unreadable_image_is_named_and_scored_as_empty(run_evaluate, scenes, protocol):
    (scenes / "a.png").write_text("not an image")
    status, out, err = run_evaluate("icdar", scenes, "--protocol", protocol, "--report", scenes / "r.html")
    assert status == 1 and "a.png" in err
    assert "because reading failed: 1 (a" in out and "image is missing: 1 (absent)" in out


def test_a_competition_word_list(run_evaluate, tmp_path):
    (tmp_path / "gt.txt").write_text('word_1.png, "One"\nword_2.png, "Two"')
    (tmp_path / "mine.txt").write_text('word_2.png, "TWO"\nword_1.png, "One"')
    row = json.loads(
        run_evaluate("icdar2013-words", tmp_path, "--results", tmp_path / "mine.txt", "--format", "json")[1]
    )
    assert (row["accuracy"], row["accuracy_36"]) == (0.5, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--protocol pixels", "no ground truth for pixels"),
        ("--results r.jsonl --preset paper", "--preset configures the reader"),
        ("--results absent.jsonl", "absent.jsonl: No such file"),
        ("--report absent/r.html", "an existing directory"),
    ],
)
def test_a_usage_error_is_one_line(run_evaluate, scenes, arguments, message):
    status, out, err = run_evaluate("icdar", scenes, *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_the_report_is_self_contained_and_escapes_text(run_evaluate, scenes):
    (scenes / "gt_a.txt").write_text(f"{PATCH},<script>\n45,20,55,20,55,30,45,30,gone")
    run_evaluate("icdar", scenes, "--protocol", "end-to-end", "--protocol", "words", "--report", scenes / "r.html")
    page = (scenes / "r.html").read_text()
    assert (
        "<script" not in page
        and ">&lt;script&gt;</bdi>" in page
        and ">&lt;b&gt;</bdi>" in page
        and "<b>\u2069" not in page
    )
    assert set(re.findall(r'(?:href|src)="(.{5})', page)) == {"data:"}
    assert "hits 0, misses 2, false alarms 1" in page and "confidence 0.9 or more" in page


def test_the_report_of_masks_shows_only_images_with_errors(run_evaluate, tmp_path, save_image):
    for name in ("set/images/good.png", "set/masks/good.png", "set/masks/bad.png", "out/good.png"):
        save_image(tmp_path / name)
    run_evaluate("msrrc", tmp_path / "set", "--results", tmp_path / "out", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<b>bad</b> (no image)" in page and "<b>good</b>" not in page


def test_the_help_imports_nothing_heavy():
    code = "import sys, pipeline.cli.evaluate; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[3])


def write_results(path, **texts):
    quad = [[10, 5], [40, 5], [40, 15], [10, 15]]
    rows = [{"image": f"{name}.png", "lines": [{"quad": quad, "text": text}]} for name, text in texts.items()]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_several_results_are_scored_side_by_side(run_evaluate, scenes):
    first = write_results(scenes / "one/r.json", a="<b>", b="31x11", absent="x")
    second = write_results(scenes / "two/r.json", a="<b>", b="wrong", absent="wrong")
    arguments = ["icdar", scenes, "--protocol", "end-to-end", "--results", first, "--results", second]
    rows = list(map(json.loads, run_evaluate(*arguments, "--format", "json")[1].splitlines()))
    assert [(row["results"], row["recall"]) for row in rows] == [(str(first), 1), (str(second), 1 / 3)]
    table = run_evaluate(*arguments, "--report", scenes / "r.html")[1].splitlines()
    assert re.search(r"one.r.json.* 1.0000", table[4]) and re.search(r"two.r.json.* 0.3333", table[5])
    assert (scenes / "r.html").read_text().count("<h2>") == 2


@pytest.mark.parametrize("name", ["out/r.html", "gt_a.txt", "a.png", "link.html"])
def test_the_report_never_replaces_an_input(run_evaluate, scenes, name):
    results = write_results(scenes / "out/r.html", a="x")
    (scenes / "link.html").symlink_to(scenes / "gt_b.txt")
    content = (scenes / name).read_bytes()
    status, out, err = run_evaluate("icdar", scenes, "--results", results, "--report", scenes / name, "--overwrite")
    assert (status, out, (scenes / name).read_bytes()) == (2, "", content) and "is an input" in err


def test_an_existing_report_needs_overwrite(run_evaluate, scenes):
    report = scenes / "r.html"
    report.write_text("earlier")
    assert run_evaluate("icdar", scenes, "--report", report)[0] == 2 and report.read_text() == "earlier"
    assert run_evaluate("icdar", scenes, "--report", report, "--overwrite")[0] == 0 and "<h1>" in report.read_text()


def test_bag_of_words_with_and_without_dont_care_regions(run_evaluate, scenes):
    (scenes / "gt_b.txt").write_text(f"{PATCH},###\n0,30,9,30,9,39,0,39,باب")
    arguments = ["--protocol", "bag-of-words", "--format", "json", "--report", scenes / "r.html"]
    row = json.loads(run_evaluate("icdar", scenes, *arguments)[1])
    assert (row["precision"], row["recall"], row["outside_dont_care"]["precision"]) == (0.5, 0.5, 1)
    assert 'missed <q><bdi lang="">باب</bdi>' in (scenes / "r.html").read_text("utf-8")


def test_kaist_transcriptions_are_scored_by_script_without_malformed_files(run_evaluate, tmp_path, save_image):
    for name, text in {"korean": "출구", "latin": "b", "malformed": '"'}.items():
        save_image(tmp_path / f"{name}.jpg")
        save_image(tmp_path / f"{name}.bmp")
        xml = f'<word x="10" y="5" width="30" height="10"><character char="{text}"/></word>'
        (tmp_path / f"{name}.xml").write_text(xml, "utf-8")
    protocols = [f"--protocol={name}" for name in ("iou", "pixels", "end-to-end", "words")]
    iou, pixels, end_to_end, words = map(
        json.loads, run_evaluate("kaist", tmp_path, *protocols, "--format=json")[1].splitlines()
    )
    assert (iou["images"], iou["malformed"], pixels["images"], pixels["without_result"]) == (2, 1, 3, 0)
    assert end_to_end["folded_36"]["recall"] == 0.5
    assert list(end_to_end["scripts"]) == list(words["scripts"]) == ["Korean", "Latin"]
