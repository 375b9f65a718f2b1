import json
import shutil
from pathlib import Path

import pytest

from tests.pipeline import fake
from tests.pipeline.fake import create_image, save_image

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("task", ["run", "detect", "read"])
@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_file_truncated_anywhere_resumes_to_the_same_bytes(cli, task, suffix):
    create_image(0).save("c.tif", save_all=True, append_images=[create_image(1, 2)])
    inputs = [save_image("=a\n.png", 1, 3, 5), save_image("b.png"), "gone.png", "c.tif", "=a\n.png"]
    output = Path(f"r.{suffix}")
    argv = [task, *inputs, "-o", str(output), "--resume"]
    assert cli(*argv)[0] == 1
    expected = output.read_bytes()
    ends = [index + 1 for index, byte in enumerate(expected) if byte == ord("\n")]
    for length in {0, 4, *ends, *(end - 1 for end in ends), *(end - 33 for end in ends if end > 33)}:
        output.write_bytes(expected[:length])
        assert cli(*argv)[0] == 1
        assert output.read_bytes() == expected


def test_a_running_job_is_locked_and_a_killed_one_resumes(cli):
    inputs = [save_image("a.png", 0), save_image("b.png", 1, width=fake.BLOCKING_WIDTH), save_image("c.png", 5)]
    argv = ["run", *inputs, "-o", "r.csv", "--crops", "crops", "--mask", "masks"]
    with fake.start_command(*argv, "--workers=1") as process:
        fake.wait_until(fake.get_state_path("waiting").exists)
        before = Path("r.csv").read_bytes()
        for second_argv in ([*argv, "--resume"], [*argv, "--overwrite"], ["run", "a.png", "--crops", "crops"]):
            status, _, err = cli(*second_argv)
            assert status == 2 and "is being written by another command" in err
        assert Path("r.csv").read_bytes() == before
        process.kill()
    Path("crops/gt.txt").write_text('word_1.png, "corrected"')
    fake.get_state_path("released").touch()
    assert cli(*argv, "--resume") == (0, "", "")
    assert [line.split(",")[0] for line in Path("r.csv").read_text("utf-8").splitlines()[1:]] == inputs
    labels = 'word_1.png, "corrected"\nword_2.png, "café"\nword_3.png, "a,b"\n'
    assert Path("crops/gt.txt").read_text("utf-8") == labels


def test_another_spelling_of_a_path_is_the_same_image(cli):
    cli("run", save_image("p/é.png", 0), "-o", "r.json")
    Path("p/é.png").rename("p/e\u0301.png")  # as a copy to macOS may spell it
    cli("run", str(Path("p").absolute()), "-o", "r.json", "--resume")
    assert Path("r.json").read_text().count("\n") == 1


@pytest.mark.parametrize("saved", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b",,\r\n"])
def test_a_csv_of_the_first_release_resumes_even_after_a_spreadsheet_saved_it(cli, saved):
    Path("r.csv").write_bytes(before := saved((FIXTURES / "results-0.1.csv").read_bytes()))
    cli("run", "a.png", "=b.png", "c.png", save_image("d.png"), "-o", "r.csv", "--resume")
    assert Path("r.csv").read_bytes() == before + b"d.png,,100,10,,,0,,,,,,,,,,,\n"


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("r.csv", lambda text: text.replace(",", ";"), "line 1: expected the header"),
        ("r.csv", lambda text: text.replace("1,1,2", "2,2,2"), "line 2: expected word 1"),
        ("r.csv", lambda text: "my notes", "line 1"),
        ("r.json", lambda text: "my notes", "line 1"),
        ("r.json", lambda text: text, "line 2: it was not written by `run`"),
    ],
)
def test_a_file_that_this_command_did_not_write_is_left_alone(cli, name, edit, message):
    shutil.copy(FIXTURES / name.replace("r.", "results-0.1."), name)
    Path(name).write_text(before := edit(Path(name).read_text("utf-8")), "utf-8")
    status, _, err = cli("run", save_image("a.png"), "-o", name, "--resume")
    assert status == 2 and message in err
    assert Path(name).read_text("utf-8") == before


@pytest.mark.parametrize("output", ["r.json", "r.csv"])
@pytest.mark.parametrize(
    "changed", ["--allow=12", "--min-confidence=0.5", "--preset=paper", "--languages=pl", "--fps=2"]
)
def test_other_reader_options_are_refused(cli, output, changed):
    cli("run", save_image("a.png", 0), "-o", output)
    before = Path(output).read_bytes()
    status, _, err = cli("run", save_image("b.png", 0), "-o", output, "--resume", changed)
    assert status == 2 and changed.split("=")[0] in err
    assert Path(output).read_bytes() == before


def test_options_are_compared_by_meaning_and_files_by_content(cli):
    for name in ("words.txt", "copy.txt"):
        Path(name).write_text("Exit")
    argv = ["run", save_image("a.png", 0), "-o", "r.json", "--resume"]
    assert cli(*argv, "--allow=12", "--lexicon=words.txt")[0] == 0
    assert cli(*argv, "--allow=21", "--lexicon=copy.txt", "--preset=default", "--device=cpu", "--fps=4")[0] == 0
    Path("words.txt").write_text("Entry")
    assert cli(*argv, "--allow=12", "--lexicon=words.txt")[0] == 2


@pytest.mark.parametrize("output", ["r.json", "r.csv"])
def test_a_last_row_whose_newline_an_editor_removed_is_kept(cli, output):
    inputs = save_image("a.png", 0, 1), save_image("b.png", 5)
    cli("run", *inputs, "-o", f"expected-{output}")
    cli("run", inputs[0], "-o", output)
    Path(output).write_bytes(Path(output).read_bytes().rstrip())
    assert cli("run", inputs[1], "-o", output, "--resume")[0] == 0
    assert Path(output).read_bytes() == Path(f"expected-{output}").read_bytes()


def test_resuming_with_other_inputs_replaces_no_artifact(cli):
    flags = ["-o", "r.json", "--resume", "--mask=out", "--draw=out", "--explain=out", "--crops=out"]
    cli("run", save_image("day1/a.png", 0), *flags)
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*g")}
    assert cli("run", save_image("day2/a.png", 1, 5), *flags)[0] == 0
    assert before == {path: path.read_bytes() for path in before} and len(before) == 5
    rows = map(json.loads, Path("r.json").read_text().splitlines())
    assert [row["mask"] for row in rows] == ["out/a.png", "out/a~2.png"]
    assert Path("out/a~2.jpg").exists() and Path("out/a~2/1-prior.png").exists()


def test_the_artifacts_of_an_interrupted_image_are_completed_not_duplicated(cli):
    argv = ["run", save_image("a.png", 0, 1), "-o", "r.json", "--resume", "--mask=out", "--crops=out"]
    cli(*argv)
    Path("out/gt.txt").write_text('word_1.png, "corrected"\nword_2.png, "café"\n', "utf-8")
    expected = {path: path.read_bytes() for path in [Path("r.json"), *Path("out").iterdir()]}
    Path("out/gt.txt").write_text('word_1.png, "corrected"\n')
    Path("out/word_2.png").unlink()
    for path in (Path("r.json"), Path("out/a.png")):
        path.write_bytes(expected[path][:20])
    assert cli(*argv)[0] == 0
    assert {path: path.read_bytes() for path in [Path("r.json"), *Path("out").iterdir()]} == expected
