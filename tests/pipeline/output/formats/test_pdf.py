"""Searchable PDFs, checked with PDFium and with Poppler where it is installed."""

import io
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
import pytest
import shapely
from PIL import ExifTags, Image, ImageOps

from pipeline import Failure, Line, Result, Word, load
from pipeline.cli.main import main
from pipeline.output.formats import Sink, open_writer, pdf
from tests.pipeline.fake import save_image

ROOT = Path(__file__).parents[4]
SIZE = (900, 700)
LEFT_TO_RIGHT_TEXTS = [
    "Harbour Café (7:30)",
    "Łódź Główna",
    "РЕСТОРАН у моря",
    "Καλημέρα κόσμε",
    "欢迎光临 𠮷野家",
    "서울특별시 강남구",
    "नमस्ते किताब",
    "ಕನ್ನಡ ಭಾಷೆ",
    "বাংলা ভাষা",
    "สวัสดี น้ำดื่ม",
    "தமிழ் மொழி",
]
RIGHT_TO_LEFT_TEXTS = ["مرحبا بالعالم", "שלום עולם"]


def encode_image(image, format, **settings):
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def create_noise(mode="RGB"):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(pixels).resize((96, 72), Image.Resampling.NEAREST).convert(mode)


BLANK = encode_image(Image.new("1", SIZE, 1), "PNG", dpi=(72, 72))


def build_result(texts, degrees=0, size=SIZE, **fields):
    """Return lines of 20-pixel text about the image's center, rotated clockwise."""

    def build_quad(left, right, top):
        corners = np.array([left, right, right, left]) + 1j * np.array([top, top, top + 20, top + 20])
        corners = corners * np.exp(1j * np.radians(degrees)) + complex(*size) / 2
        return np.stack([corners.real, corners.imag], 1)

    lines = []
    for index, text in enumerate(texts):
        top = 32 * index - 16 * len(texts)
        spans = [(12 * match.start(), 12 * match.end()) for match in re.finditer(r"\S+", text)]
        if text in RIGHT_TO_LEFT_TEXTS:
            spans = [(12 * len(text) - end, 12 * len(text) - start) for start, end in spans]
        words = [Word(build_quad(*span, top), 1, word) for span, word in zip(spans, text.split(), strict=True)]
        lines.append(Line(build_quad(0, 12 * len(text), top), 1, words, "regions", text))
    return Result(*size, lines, **fields)


def write_pdf(rows, sources):
    file = io.BytesIO()
    with open_writer("pdf", Sink(file, get_source=lambda row: sources[row.image])) as write_row:
        for row in rows:
            write_row(row, "")
    return file.getvalue()


def extract_with_pdfium(data):
    return [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(data)]


def extract_with_poppler(data):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    process = subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True)
    assert not process.stderr
    pages = re.sub("[\u202a-\u202c]", "", process.stdout.decode()).split("\f")[:-1]
    return [" ".join(page.split()) for page in pages]


def locate_characters(data, size):
    """Return the center of each character of the first page, in pixels of a rendering of `size`."""
    page = pypdfium2.PdfDocument(data)[0]
    text = page.get_textpage()
    converter = pypdfium2.PdfPosConv(page, (0, 0, *size, 0))
    indices = (index for index in range(text.count_chars()) if text.get_text_range(index, 1).strip())
    return [converter.to_bitmap(*np.reshape(text.get_charbox(index), (2, 2)).mean(0)) for index in indices]


def assert_characters_lie_on_their_words(data, result):
    polygons = [shapely.Polygon(word.quad) for word in result.words for _ in word.text]
    centers = shapely.points(locate_characters(data, (result.width, result.height)))
    assert len(centers) == len(polygons)
    assert shapely.contains(polygons, centers).all()


@pytest.mark.parametrize("extract", [extract_with_pdfium, extract_with_poppler])
@pytest.mark.parametrize(
    ("texts", "degrees"),
    [
        *((LEFT_TO_RIGHT_TEXTS, degrees) for degrees in (0, 2, -8, 90, 180)),
        *((RIGHT_TO_LEFT_TEXTS, degrees) for degrees in (0, 1)),
    ],
)
def test_every_script_is_extracted_in_reading_order(extract, texts, degrees):
    assert extract(write_pdf([build_result(texts, degrees)], {None: BLANK})) == [" ".join(texts)]


@pytest.mark.parametrize("degrees", [0, 3, -30, 90, 180])
def test_selection_boxes_follow_tilted_words(degrees):
    result = build_result(["Fresh bread is baked here", "I a Platform 4"], degrees)
    assert_characters_lie_on_their_words(write_pdf([result], {None: BLANK}), result)


@pytest.mark.parametrize(
    ("mode", "format", "orientation"),
    [
        *(("RGB", "JPEG", orientation) for orientation in range(1, 9)),
        *((mode, "JPEG", 1) for mode in ("L", "CMYK")),
        *((mode, "PNG", 6) for mode in ("1", "L", "P", "RGB", "RGBA")),
    ],
)
def test_an_image_looks_unchanged_and_a_jpeg_is_not_encoded_again(mode, format, orientation):
    image = create_noise(mode)
    if mode == "RGBA":
        image.putalpha(create_noise("L"))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    source = encode_image(image, format, exif=exif, dpi=(144, 144))
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(source))).convert("RGBA")
    expected = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    data = write_pdf([build_result(["Exit"], size=upright.size, orientation=load(source).orientation)], {None: source})
    assert pypdfium2.PdfDocument(data)[0].get_size() == pytest.approx(np.divide(upright.size, 2), abs=0.01)
    difference = np.abs(load(data).pixels.astype(int) - expected)
    assert difference.mean() < 30 if mode == "CMYK" else difference.max() <= 2  # Readers convert CMYK differently.
    assert (source in data) == (format == "JPEG")


def create_scan(page_count=1):
    images = [create_noise().resize(SIZE, Image.Resampling.NEAREST)] * page_count
    return encode_image(images[0], "PDF", save_all=True, append_images=images[1:], resolution=72, title="Minutes")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_rotated_and_cropped_page_keeps_its_appearance_and_metadata(rotation):
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(create_scan())) as document:
        document.pages[0].Rotate = rotation
        document.pages[0].CropBox = [100, 50, 800, 650]
        document.pages[0].contents_add(b"2 0 0 2 0 0 cm")
        document.save(file)
    pixels = load(file.getvalue()).pixels
    result = build_result(["Fresh bread", "Platform 4"], size=pixels.shape[1::-1], page=1)
    data = write_pdf([result], {None: file.getvalue()})
    assert np.array_equal(load(data).pixels, pixels)
    assert_characters_lie_on_their_words(data, result)
    with pikepdf.open(io.BytesIO(data)) as document:
        assert document.docinfo.Title == "Minutes"


def test_only_the_words_that_a_page_lacks_are_added():
    result = build_result(["Fresh bread", "Platform 4"], page=1)
    stamped = write_pdf([replace(result, lines=result.lines[1:])], {None: create_scan()})
    complete = write_pdf([result], {None: stamped})
    assert extract_with_pdfium(complete) == ["Fresh bread Platform 4"]
    assert extract_with_pdfium(write_pdf([result], {None: complete})) == ["Fresh bread Platform 4"]


@pytest.mark.parametrize("part_limit", [1, 10**6])
def test_inputs_are_merged_in_order_and_an_unread_page_is_kept(part_limit, monkeypatch):
    monkeypatch.setattr(pdf, "_MAX_PART_BYTES", part_limit)
    monkeypatch.setattr(pdf, "_MAX_PART_DOCUMENTS", part_limit)
    blank = Image.new("1", SIZE, 1)
    sources = {"a": BLANK, "b": create_scan(2), "c": encode_image(blank, "TIFF", save_all=True, append_images=[blank])}
    rows = [
        build_result(["one"], image="a"),
        Failure("the worker died", "b", 1),
        build_result(["two"], image="b", page=2),
        Failure("the file is empty", "d"),
        build_result(["three"], image="c", page=1),
        build_result(["four"], image="c", page=2),
        build_result(["five"], image="b", page=1),
    ]
    assert extract_with_pdfium(write_pdf(rows, sources)) == ["one", "", "two", "three", "four", "five", ""]


@pytest.mark.parametrize(("source", "page", "message"), [(b"text", None, "cannot be written"), (BLANK, 2, "no page 2")])
def test_a_row_that_does_not_match_its_input_is_an_error(source, page, message):
    with pytest.raises(ValueError, match=message):
        write_pdf([build_result(["one"], page=page)], {None: source})


def test_the_command_reads_standard_input(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(save_image("a.png", 1)).read_bytes())))
    assert cli("run", "-", save_image("b.png", 0), "-o", "r.pdf") == (0, "", "")
    assert extract_with_pdfium("r.pdf") == ["café", "Exit"]


def test_the_documented_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name in "scene.jpg", "scans/1.jpg":
        shutil.copy(ROOT / "scene.jpg", name)
    Image.open("scene.jpg").save("scan.pdf")
    commands = re.findall(r"^scene-text ([^#\n]+)", (ROOT / "docs/pdf.md").read_text("utf-8"), re.M)
    assert len(commands) == 4
    for arguments in map(shlex.split, commands):
        assert main([*arguments, "--workers", "1"]) == 0
        output = Path(arguments[-1])
        assert "Fresh bread" in (extract_with_pdfium(output)[0] if output.suffix == ".pdf" else output.read_text())
