import csv
import io
import json
import os
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import ExifTags, Image

from pipeline import Line, Observation, Result, Track, VideoResult, Word, __version__, load, load_results
from pipeline.output.formats import Sink, open_writer
from tests.pipeline.fake import TEXTS, create_image, save_image

QUAD = ((10, 10), (60, 10), (60, 20), (10, 20))
VIDEO = VideoResult(
    64,
    48,
    4000,
    [
        Track(0.25, 3725.5, 0.9, [Observation(0.25, QUAD)], "Exit"),
        Track(2, 3, 0.5, [Observation(2, QUAD)], "<i>a --> b"),
    ],
    "v.mp4",
)


def format_rows(format, *rows, **settings):
    file = io.BytesIO()
    with open_writer(format, Sink(file, **settings)) as write_row:
        for row in rows:
            write_row(row, "name")
    return file.getvalue()


def build_line(text, block, row, quad=QUAD, script=None):
    return Line(quad, 1, [Word(quad, 1, text)], "regions", text, block, row, script)


TABLE = Result(
    100,
    50,
    [build_line("Tea", 0, 0, script="Latn"), build_line("2\t10", 0, 0), build_line("שלום", 1, 1, script="Hebr")],
    "a.png",
)


def find_elements(document, name):
    return ElementTree.fromstring(document).findall(f".//*[@class='{name}']")


def test_text_names_images_only_in_a_batch(cli):
    save_image("p/a.png", 0, 4, 1, 6)
    assert cli("run", "p/a.png") == (0, "Exit\n\ufffd\ufffd\ncafé\n\\x1b[2J\n", "")
    assert cli("run", "p")[1] == "==> p/a.png <==\nExit\n\ufffd\ufffd\ncafé\n\\x1b[2J\n\n"
    assert cli("read", save_image("b.png", 0))[1] == "Exit\n"
    assert cli("read", "b.png", "b.png")[1] == "b.png\tExit\n" * 2
    assert cli("detect", "b.png")[1] == "10,10,60,10,60,20,10,20\n"


def test_json_has_a_row_for_every_page_and_failure(cli):
    create_image(0).save("a.tif", save_all=True, append_images=[create_image(1)])
    assert cli("run", "a.tif", "gone.jpg", "-o", "r.json") == (1, "", "gone.jpg: No such file or directory\n")
    first, second, failure = load_results("r.json")
    assert [(row.image, row.page, row.text) for row in (first, second)] == [("a.tif", 1, "Exit"), ("a.tif", 2, "café")]
    assert failure.to_dict() == {"image": "gone.jpg", "error": "No such file or directory"}
    assert "text" not in cli("detect", "a.tif", "--format", "json")[1]
    assert json.loads(cli("read", save_image("b.png", 0), "--format", "json")[1]).keys() == {
        "image",
        "text",
        "confidence",
    }


def test_csv_keeps_text_as_text(cli):
    out = cli("run", save_image("@a.png", 2, 3, 5), save_image("none.png"), "gone.png", "--format", "csv")[1]
    assert [(row["image"], row["text"], bool(row["error"])) for row in csv.DictReader(io.StringIO(out))] == [
        ("'@a.png", "'=1+1", False),
        ("'@a.png", TEXTS[3], False),
        ("'@a.png", "a,b", False),
        ("none.png", "", False),
        ("gone.png", "", True),
    ]


def test_hocr_is_well_formed_and_escaped(cli):
    cli("run", save_image('a";<.png', 3, 6), "gone.png", save_image("b.png"), "-o", "r.hocr")
    page, _empty = ElementTree.parse("r.hocr").findall(".//*[@class='ocr_page']")
    assert page.get("title") == 'image "a%22%3B<.png"; bbox 0 0 100 50'
    words = page.findall(".//*[@class='ocrx_word']")
    assert [word.text for word in words] == [TEXTS[3], "\\x1b[2J"]
    assert words[0].get("title") == "bbox 10 10 60 20; x_wconf 80"


def test_icdar_zip(cli):
    cli("run", save_image("img_1.png", 1), save_image("img_2.png"), "-o", "r.zip")
    with zipfile.ZipFile("r.zip") as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert files == {"res_img_1.txt": "10,10,60,10,60,20,10,20,café\r\n", "res_img_2.txt": ""}


@pytest.mark.parametrize("suffix", ["txt", "json", "csv", "hocr", "zip", "pdf"])
def test_any_file_name(cli, suffix):
    names = [save_image(f"p/{name}.png", 0) for name in (os.fsdecode(b"\xff"), "a\nb\x1b", "看板 *", "x" * 250)]
    assert cli("run", "p", "-o", f"r.{suffix}", "--mask", "masks") == (0, "", "")
    assert len(list(Path("masks").glob("*.png"))) == len(names)
    if suffix not in ("zip", "pdf"):
        assert "\x1b" not in Path(f"r.{suffix}").read_text("utf-8")
    if suffix == "json":
        assert {row.image for row in load_results("r.json")} == set(names)


def test_text_separates_cells_by_tabs_and_escapes_those_inside_a_cell():
    assert format_rows("text", TABLE).decode() == "Tea\t2\\t10\nשלום\n"


def test_csv_gives_blocks_rows_and_scripts():
    records = csv.DictReader(io.StringIO(format_rows("csv", TABLE).decode()))
    expected = [("0", "0", "Latn"), ("0", "0", ""), ("1", "1", "Hebr")]
    assert [(record["block"], record["row"], record["script"]) for record in records] == expected


def test_a_video_as_text_csv_and_subtitles():
    assert format_rows("text", VIDEO).startswith(b"00:00:00.250 --> 01:02:05.500\tExit\n00:00:02.000")
    first, _ = csv.DictReader(io.StringIO(format_rows("csv", VIDEO).decode()))
    assert [first[name] for name in ("text", "start", "end", "word", "words")] == ["Exit", "0.25", "3725.5", "1", "2"]
    assert format_rows("srt", VIDEO).decode() == (
        "1\n00:00:00,250 --> 01:02:05,500\nExit\n\n2\n00:00:02,000 --> 00:00:03,000\n<\u2060i>a --\u2060> b\n\n"
    )


def test_hocr_has_blocks_scripts_directions_and_a_version():
    document = format_rows("hocr", TABLE)
    blocks = find_elements(document, "ocr_carea")
    assert [len(block.findall(".//*[@class='ocr_line']")) for block in blocks] == [2, 1]
    lines = find_elements(document, "ocr_line")
    assert [(line.get("lang"), line.get("dir")) for line in lines] == [
        ("und-Latn", "ltr"),
        (None, "ltr"),
        ("und-Hebr", "rtl"),
    ]
    assert f'content="scene-text-reader {__version__}"'.encode() in document


def test_hocr_gives_a_polygon_only_where_a_box_is_not_enough():
    lines = [build_line("a", 0, 0), build_line("b", 0, 1, ((10, 30), (60, 20), (62, 30), (12, 40)))]
    assert [line.get("title") for line in find_elements(format_rows("hocr", Result(100, 50, lines)), "ocr_line")] == [
        "bbox 10 10 60 20; textangle 0",
        "bbox 10 20 62 40; poly 10 30 60 20 62 30 12 40; textangle 11",
    ]


@pytest.mark.parametrize(("batch", "expected"), [(False, "ppageno 2"), (True, 'x_source "d/%C3%A9%25.pdf" "3"')])
def test_hocr_numbers_only_the_pages_of_one_document(batch, expected):
    [page] = find_elements(format_rows("hocr", Result(9, 5, [], "d/é%.pdf", 3), batch=batch), "ocr_page")
    assert page.get("title") == f'image "d/%C3%A9%25.pdf"; bbox 0 0 9 5; {expected}'


@pytest.mark.parametrize("orientation", range(1, 9))
def test_icdar_corners_are_clockwise_in_the_stored_image(orientation):
    stored = np.zeros((50, 100), np.uint8)
    stored[10:20, 10:60] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    Image.fromarray(stored).save(file, "PNG", exif=exif)
    image = load(file.getvalue())
    left, top, right, bottom = Image.fromarray(image.pixels).getbbox()
    line = build_line("a", 0, 0, ((left, top), (right, top), (right, bottom), (left, bottom)))
    result = Result(*image.pixels.shape[1::-1], [line], orientation=image.orientation)
    values = zipfile.ZipFile(io.BytesIO(format_rows("icdar", result))).read("res_name.txt").split(b",")[:8]
    corners = tuple(zip(map(int, values[::2]), map(int, values[1::2]), strict=True))
    assert corners in [QUAD[shift:] + QUAD[:shift] for shift in range(4)]


def test_icdar_refuses_duplicate_stems_before_writing(cli):
    status, _, message = cli("run", save_image("a/img_1.png"), save_image("b/img_1.jpg"), "-o", "r.zip")
    assert (status, Path("r.zip").exists()) == (2, False)
    assert "a/img_1.png and b/img_1.jpg have the same stem" in message
