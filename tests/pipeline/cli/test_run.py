import io
import json
import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from pipeline.cli.main import main
from pipeline.extras import import_extra
from tests.pipeline import fake
from tests.pipeline.fake import create_image, save_document, save_image

VIDEO_HEADER = b"\0\0\0\x18ftypisom\0\0\0\0isomiso2"


def read_tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_artifacts_are_saved_under_distinct_names(cli):
    inputs = [save_image("a/1.jpg", 0), save_image("a/1.png", 1, 3), save_image("b/1.jpg"), save_image("b/2.jpg", 0)]
    out = cli("run", *inputs, "--format=json", "--mask=out", "--draw=out", "--crops=crops", "--explain=stages")[1]
    masks = [json.loads(line)["mask"] for line in out.splitlines()]
    assert masks == ["out/a/1.jpg.png", "out/a/1.png.png", "out/b/1.jpg.png", "out/2.png"]
    assert np.array_equal(Image.open("out/2.png"), 255 * (np.asarray(fake.create_image(0))[..., 0] < 128))
    assert Image.open("out/a/1.png.jpg").size == (640, 320)
    assert sorted(path.name for path in Path("stages/2").iterdir()) == ["1-prior.png", "2-lines.png"]
    assert Path("crops/gt.txt").read_text("utf-8").splitlines() == [
        'word_1.png, "Exit"',
        'word_2.png, "café"',
        r'word_3.png, "<b>\"a\\b\"&"',
        'word_4.png, "Exit"',
    ]
    assert Image.open("crops/word_4.png").size == (50, 10)
    assert len(cli("run", ".", "--format=json")[1].splitlines()) == len(inputs)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("p/a.png --mask p --overwrite", "is an input"),
        ("p/a.png -o link.txt --overwrite", "is an input"),
        ("--from-list list.txt -o list.txt --overwrite", "is an input"),
        ("p --draw p", "among the input directories"),
        ("p -o list.txt", "already exists"),
        ("p --mask old", "already exists"),
        ("p --redact old", "already exists"),
        ("p/a.png --redact p --overwrite", "is an input"),
        ("p --redact new --draw new", "unredacted text"),
        ("p --match a", "needs --redact"),
        ("p --redact new --match (", "("),
        ("p --mask new --format json -o new/a.png", "choose another --output"),
        ("p --recognizer old -o old/gt.txt --overwrite", "is an input"),
        ("p --crops new -o new/gt.txt", "choose another --output"),
        ("p --draw list.txt", "not a directory"),
        ("p -o old --format json", "is a directory"),
        ("p -o r.xlsx", "cannot tell the format"),
        ("p --resume", "needs a JSON or CSV"),
        ("p -o list.txt --overwrite --draw new --allow=", "allow is empty"),
        ("--from-list gone.txt", "gone.txt: No such file"),
        ("- --from-list -", "only once"),
        ("", "nothing to read"),
        (f"--from-list {os.devnull}", "lists no paths"),
    ],
)
def test_wrong_usage_gets_one_line_and_changes_nothing(cli, argv, message):
    Path("link.txt").symlink_to(save_image("p/a.png", 0))
    Path("list.txt").write_text("p/a.png\n")
    save_image("old/a.png")
    Path("old/gt.txt").write_text('word_1.png, "corrected"\n')
    before = read_tree()
    status, out, err = cli("run", *argv.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert read_tree() == before


def test_overwrite_replaces_outputs_but_not_labels(cli):
    cli("run", save_image("a.png", 0, 0), "-o", "r.txt", "--crops", "out")
    assert cli("run", save_image("a.png", 1), "-o", "r.txt", "--crops", "out", "--overwrite")[0] == 0
    assert Path("r.txt").read_text("utf-8") == "café\n"
    assert Path("out/gt.txt").read_text("utf-8") == 'word_1.png, "Exit"\nword_2.png, "Exit"\nword_3.png, "café"\n'


def test_bad_inputs_get_a_line_each_and_the_rest_are_read(cli):
    Path("empty").mkdir()
    Path("cut.png").write_bytes(Path(save_image("a.png", 0)).read_bytes()[:60])
    status, out, err = cli(
        "run", "empty", "cut.png", save_image("bug.png", width=fake.EXCEPTION_WIDTH), "x" * 300, "", "a.png"
    )
    assert (status, out) == (1, "==> a.png <==\nExit\n\n")
    assert [line.split(": ")[1][:13] for line in err.splitlines()] == [
        "no images in ",
        "damaged image",
        "RuntimeError",
        "File name too",
        "No such file ",
    ]


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(save_image("a.png", 0)).read_bytes())))
    row = json.loads(cli("run", "-", "--format=json", "--mask=m")[1])
    assert (row["image"], row["mask"], row["lines"][0]["text"]) == ("-", "m/stdin.png", "Exit")


def test_the_parent_of_a_batch_and_help_import_nothing_heavy(faked):
    env = os.environ | {"PYTHONPATH": str(fake.ROOT)}
    check = (
        f"import sys, atexit, pipeline.cli.main, pipeline.batch.jobs as j; j.READER = {fake.NAME!r};"
        "atexit.register(lambda: print({'numpy', 'cv2', 'onnxruntime', 'torch', 'tqdm'} & set(sys.modules)));"
        "pipeline.cli.main.main()"
    )
    for argv in (["--help"], ["run", "--help"], ["run", save_image("a.png", 0), "a.png", "--draw=d", "--workers=2"]):
        process = subprocess.run([sys.executable, "-c", check, *argv], capture_output=True, text=True, env=env)
        assert process.stdout.endswith("set()\n") and "Traceback" not in process.stderr
    assert "Exit" in process.stdout


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_results_stream_and_the_job_ends_cleanly(faked, ending):
    inputs = save_image("a.png", 0), save_image("b.png", 0, width=fake.BLOCKING_WIDTH)
    with fake.start_command("run", *inputs, "--format=json", "--workers=2") as process:
        assert json.loads(process.stdout.readline())["image"] == "a.png"
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            fake.get_state_path("released").touch()
        assert process.wait() == (130 if ending == "interrupt" else 141)
        # The workers' lines may interleave. Reading to the end shows that none of them holds the stream open.
        assert process.stderr.read().replace(b"library output", b"").strip() == b""


def test_a_terminal_gets_a_progress_bar(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "0/2" in cli("run", save_image("a.png", 0), "a.png")[2]


def test_crops_are_appended_with_their_source_and_corrections_stay(cli):
    cli("run", save_image("a.png", 0), "--crops=out")
    corrected = '\ufeffword_1.png;"corrigé"\r\nword_7.png;"added by hand"'.encode()
    Path("out/gt.txt").write_bytes(corrected)
    assert cli("run", "a.png", save_image("b.png", 5), "--crops=out")[0] == 0
    assert Path("out/gt.txt").read_bytes() == corrected + b'\nword_8.png, "a,b"\n'
    records = map(json.loads, Path("out/crops.jsonl").read_text().splitlines())
    expected = [("word_1.png", "a.png", 0.8), ("word_8.png", "b.png", 0.8)]
    assert [(record["crop"], record["image"], record["confidence"]) for record in records] == expected


def test_labels_in_another_encoding_are_not_appended_to(cli):
    save_image("out/word_1.png")
    Path("out/gt.txt").write_text('word_1.png, "é"', "utf-16")
    before = read_tree()
    status, _, err = cli("run", "out/word_1.png", "--crops=out")
    assert status == 2 and "UTF-8" in err and read_tree() == before


def test_a_directory_search_reports_skipped_files_and_reads_videos_if_it_can(cli):
    save_image("p/a.png", 0)
    save_document("p/b.pdf", [create_image(0)] * 2)
    Path("p/c.mp4").write_bytes(VIDEO_HEADER)
    Path("p/d.CR2").touch()
    status, out, err = cli("run", "p", "--format=json", "--fps=2")
    rows = [json.loads(line) for line in out.splitlines()]
    assert [(row["image"], row.get("page"), row.get("duration")) for row in rows] == [
        ("p/a.png", None, None),
        ("p/b.pdf", 1, None),
        ("p/b.pdf", 2, None),
        ("p/c.mp4", None, 2),
    ]
    assert (status, err) == (0, "skipped 1 file that this command does not read: 1 .cr2\n")
    assert cli("run", "p", "--format=hocr")[2].endswith("1 .mp4, 1 .cr2\n")
    assert "cannot hold a video" in cli("run", "p/c.mp4", "--format=hocr")[2]


def test_a_one_page_pdf_prints_only_its_text(cli):
    assert cli("run", save_document("a.pdf", [create_image(0)])) == (0, "Exit\n", "")


@pytest.mark.parametrize("output", ["r.json", "r.csv"])
def test_a_truncated_video_is_written_and_counts_as_failed(cli, output):
    Path("a.mp4").write_bytes(VIDEO_HEADER + b"cut")
    assert cli("run", "a.mp4", "-o", output) == (1, "", "a.mp4: truncated\n")
    before = Path(output).read_bytes()
    assert cli("run", "a.mp4", "-o", output, "--resume")[0] == 1
    assert Path(output).read_bytes() == before


def test_redaction_writes_one_copy_for_each_image_file_and_refuses_the_rest(cli):
    save_image("p/a.PNG", 0)
    for name in ("p/b.tif", "p/c.pdf"):
        save_document(name, [create_image(0)] * 2)
    Path("p/d.mp4").write_bytes(VIDEO_HEADER)
    status, _, err = cli("run", "p", "--redact=out", "--match=x+")
    assert (status, err) == (1, "p/c.pdf: a PDF cannot be redacted\np/d.mp4: a video cannot be redacted\n")
    copies = {path.name: path.read_text() for path in Path("out").glob("[!.]*")}
    assert copies == {"a.PNG": "redacted x+", "b.tif": "redacted x+"}


def test_wildcards_are_expanded_on_windows(cli, monkeypatch):
    inputs = [save_image("a.png", 0), save_image("b.png", 0)]
    monkeypatch.setattr("pipeline.cli.run.sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    assert cli("run", "*.png") == cli("run", *inputs)


def test_the_version_is_the_packages(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    version = tomllib.loads((fake.ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert capsys.readouterr().out == f"scene-text {version}\n"


def test_a_missing_extra_names_its_install_command():
    with pytest.raises(ValueError, match=r'pip install "scene-text-reader\[video\]"$'):
        import_extra("pipeline.absent_module", "video")
