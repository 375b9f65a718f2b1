"""The web page, in Chromium."""

import os
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from evaluation.datasets import read_labels
from tests.pipeline.service.fake import TEXTS, create_image, encode_images

PNG = encode_images(create_image(0, 1))
PDF = encode_images(create_image(0), create_image(1), create_image(0), format="PDF")
DISPATCH_FILE = """([type, bytes]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([new Uint8Array(bytes)], "sign.png"));
  const options = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
  document.body.dispatchEvent(type === "drop" ? new DragEvent(type, options) : new ClipboardEvent(type, options));
}"""


@pytest.fixture(scope="module")
def context():
    executable = shutil.which("chromium")
    if not executable and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def page(context, server):
    """The open page. A script error or a request to another origin fails the test."""
    problems = []
    origins = (server.url, f"blob:{server.url}")
    with context.new_page() as page:
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(origins) or problems.append(request.url))
        # The first listener enables interception asynchronously, which would race with a key press.
        page.on("filechooser", lambda chooser: None)
        page.goto(server.url)
        yield page
    assert not problems


def choose_file(page, data, name="sign.png"):
    page.locator("#file").set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def read_file(page, data, name="sign.png"):
    choose_file(page, data, name)
    expect(page.locator("#status")).to_contain_text(" words")


def download_file(page, label):
    page.get_by_label("Format").select_option(label=label)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").press("Enter")
    return download.value.path()


def test_a_file_can_be_dropped_or_pasted(page):
    for event_type, text_index in [("drop", 0), ("paste", 1)]:
        page.evaluate(DISPATCH_FILE, [event_type, list(encode_images(create_image(text_index)))])
        expect(page.locator("#text-layer")).to_have_text(TEXTS[text_index])


def test_keyboard_use_from_choosing_a_file_to_a_training_set(page, tmp_path):
    page.keyboard.press("Tab")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files({"name": "sign.png", "mimeType": "image/png", "buffer": PNG})
    expect(page.locator("#status")).to_have_text("sign.png: 4 words")
    for _ in range(6):
        page.keyboard.press("Tab")
    expect(page.get_by_label("Line 1, word 1")).to_be_focused()
    page.keyboard.type("Rye")
    page.keyboard.press("Tab")
    page.keyboard.press("Delete")
    page.get_by_role("button", name="Copy text").press("Enter")
    expect(page.locator("#status")).to_have_text("Copied the text.")
    assert page.evaluate("navigator.clipboard.readText()") == "Rye\nCafé open"
    assert download_file(page, "Text").read_text("utf-8") == "Rye\nCafé open\n"
    for label, expected in [("all words", ["Rye", "Café", "open"]), ("corrected words", ["Rye"])]:
        zipfile.ZipFile(download_file(page, f"Training set: {label}")).extractall(tmp_path / label)
        assert [text for _, text in read_labels(tmp_path / label / "gt.txt")] == expected


def test_every_listed_format_downloads(page):
    read_file(page, PNG)
    signatures = {
        "JSON": b'{"image"',
        "CSV": b"image,",
        "hOCR": b"<?xml",
        "ICDAR zip": b"PK",
        "Searchable PDF": b"%PDF",
    }
    for label, signature in signatures.items():
        assert signature in download_file(page, label).read_bytes()[:20]


def test_text_lies_on_its_boxes_and_is_selectable_at_a_phones_width(page):
    page.set_viewport_size({"width": 360, "height": 740})
    read_file(page, PNG, "a-long-file-name-" * 8 + ".png")
    expect(page.locator("#preview")).to_have_js_property("naturalWidth", 200)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    image = page.locator("#preview").bounding_box()
    scale = image["width"] / 200
    expected = {"x": image["x"] + 100 * scale, "y": image["y"] + 60 * scale, "width": 80 * scale, "height": 20 * scale}
    assert page.locator("#text-layer span").last.bounding_box() == pytest.approx(expected, abs=1)
    page.mouse.move(image["x"] + 21 * scale, image["y"] + 30 * scale)
    page.mouse.down()
    page.mouse.move(image["x"] + 179 * scale, image["y"] + 70 * scale)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()") == "Fresh bread\nCafé open"


def test_search_spans_words_and_pages(page):
    read_file(page, PDF, "menu.pdf")
    expect(page.locator("#status")).to_have_text("menu.pdf: 6 words in 3 of 3 pages")
    search = page.get_by_label("Search")
    search.fill("CAFE op")
    expect(page.locator("#page-number")).to_have_value("2")
    expect(page.locator("polygon.match")).to_have_count(2)
    search.fill("bread")
    search.press("Enter")
    expect(page.locator("#match-count")).to_have_text("2 of 2")
    expect(page.locator("#page-number")).to_have_value("3")


def test_text_and_file_names_are_never_markup(page):
    read_file(page, encode_images(create_image(2)), "<i>name.png")
    expect(page.locator("#text-layer")).to_have_text(TEXTS[2])
    assert page.locator("img, i").count() == 1 and page.title() == "Scene text reader"


def test_errors_name_their_cause_and_keep_the_corrections(page):
    read_file(page, PNG)
    page.get_by_label("Line 1, word 1").fill("Rye")
    page.on("dialog", lambda dialog: dialog.accept())
    for data, message in [(b"plain text", "not an image"), (bytes(2_000_000), "limit of 1 MB")]:
        choose_file(page, data)
        expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.locator("#progress")).to_be_hidden()
    expect(page.get_by_label("Line 1, word 1")).to_have_value("Rye")
