import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image

from pipeline import ImageError, load, pages
from pipeline.input import pdf
from pipeline.input.document import open_document

SCAN = np.random.default_rng(0).integers(0, 256, (150, 300, 3), np.uint8)
RED_CORNER = b"1 0 0 rg 0 54 18 18 re f "  # at the top left of a 144 x 72 point page
FULL_PAGE_SCAN = b"q 144 0 0 72 0 0 cm /Scan Do Q "


def build_pdf(*contents, encryption=None, scan_filter=None, **page_entries):
    """Return a PDF of 144 x 72 point pages that share their resources. SCAN covers a page at 150 dpi."""
    document = pikepdf.new()
    scan = document.make_stream(
        SCAN.tobytes(), Subtype=Name.Image, Width=300, Height=150, ColorSpace=Name.DeviceRGB, BitsPerComponent=8
    )
    if scan_filter:
        scan.Filter = scan_filter
    form = document.make_stream(b"72 0 0 36 0 0 cm /Scan Do", Subtype=Name.Form, BBox=[0, 0, 72, 36])
    form.Resources = Dictionary(XObject=Dictionary(Scan=scan))
    layer = document.make_indirect(Dictionary(Type=Name.OCG, Name="hidden"))
    document.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    resources = Dictionary(XObject=Dictionary(Scan=scan, Form=form), Properties=Dictionary(Hidden=layer))
    resources.Font = Dictionary(F=Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    for content in contents:
        page = document.add_blank_page(page_size=(144, 72))
        page.Contents = document.make_stream(content)
        page.Resources = document.make_indirect(resources)
        for key, value in page_entries.items():
            page.obj[f"/{key}"] = value
    document.save(file := io.BytesIO(), encryption=encryption)
    return file.getvalue()


def test_a_path_bytes_and_a_file_give_the_same_page(tmp_path):
    data = build_pdf(RED_CORNER)
    path = tmp_path / "größe.pdf"
    path.write_bytes(data)
    for source in (path, data, bytearray(data), io.BytesIO(data), b"\xef\xbb\xbf\r\n" + data):
        image = load(source)
        assert (image.page, image.pixels.shape, image.pixels[5, 5].tolist()) == (1, (200, 400, 3), [255, 0, 0])


@pytest.mark.parametrize(
    "content", [FULL_PAGE_SCAN, b"2 0 0 2 0 0 cm /Form Do", FULL_PAGE_SCAN + b"BT /F 9 Tf 3 Tr (a) Tj ET"]
)
def test_a_scan_is_rendered_at_its_own_resolution(content):
    assert np.array_equal(load(build_pdf(content)).pixels, SCAN)


@pytest.mark.parametrize("content", [b"/Form Do", FULL_PAGE_SCAN + b"BT /F 9 Tf (a) Tj ET"])
def test_a_figure_or_a_background_does_not_lower_the_resolution(content):
    assert load(build_pdf(content)).pixels.shape == (200, 400, 3)


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_rotated_page_is_upright(angle):
    assert np.array_equal(load(build_pdf(FULL_PAGE_SCAN, Rotate=angle)).pixels, np.rot90(SCAN, -angle // 90))


def test_the_crop_box_and_the_pixel_limit_set_the_size(monkeypatch):
    assert load(build_pdf(b"", CropBox=[0, 0, 72, 36])).pixels.shape == (100, 200, 3)
    monkeypatch.setattr(pdf, "MAX_PIXELS", 20_000)
    assert load(build_pdf(b"")).pixels.shape == (100, 200, 3)


def test_every_page_is_given_in_any_number_of_threads():
    data = build_pdf(*[RED_CORNER, FULL_PAGE_SCAN] * 10)
    with ThreadPoolExecutor(3) as executor:
        for sizes in executor.map(lambda _: [(page.page, len(page.pixels)) for page in pages(data)], range(3)):
            assert sizes == list(enumerate([200, 150] * 10, 1))
    with pytest.raises(ImageError, match="20 pages"):
        load(data)


def test_an_extracted_page_renders_the_same_and_omits_unused_resources():
    data = build_pdf(FULL_PAGE_SCAN, RED_CORNER + b"/OC /Hidden BDC 50 0 20 20 re f EMC")
    with open_document(data) as document:
        extracted, _ = document.extract_pages(document.list_pages()[1:])
    assert len(extracted) < len(data) / 10
    assert np.array_equal(load(extracted).pixels, load(build_pdf(RED_CORNER)).pixels)


@pytest.mark.filterwarnings("error")
def test_form_fields_are_rendered_also_on_an_extracted_page():
    document = pikepdf.open(io.BytesIO(build_pdf(b"", b"")))
    field = Dictionary(Subtype=Name.Widget, FT=Name.Tx, T="gate", V="12", Rect=[10, 10, 130, 60], F=4)
    document.pages[0].Annots = [document.make_indirect(field)]
    document.Root.AcroForm = Dictionary(Fields=list(document.pages[0].Annots), NeedAppearances=True, DA="/F 24 Tf 0 g")
    document.Root.AcroForm.DR = Dictionary(Font=document.pages[0].Resources.Font)
    document.save(file := io.BytesIO())
    with open_document(file.getvalue()) as source:
        extracted, _ = source.extract_pages(source.list_pages()[:1])
    expected = load(file.getvalue(), page=1).pixels
    assert expected.min() == 0 and np.array_equal(load(extracted).pixels, expected)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (build_pdf(b"", encryption=pikepdf.Encryption(user="a", owner="b")), "encrypted"),
        (build_pdf(FULL_PAGE_SCAN)[:5000], "damaged PDF"),
        (build_pdf(FULL_PAGE_SCAN, scan_filter=Name.DCTDecode), "damaged PDF"),
        (build_pdf(), "damaged PDF"),
    ],
    ids=["encrypted", "truncated", "undecodable", "empty"],
)
def test_an_unreadable_pdf_names_the_cause(data, reason):
    with pytest.raises(ImageError, match=reason):
        load(data)


def test_a_pdf_with_only_an_owner_password_is_read():
    assert load(build_pdf(RED_CORNER, encryption=pikepdf.Encryption(user="", owner="b"))).page == 1


def test_an_image_whose_metadata_mentions_pdf_is_an_image():
    Image.new("RGB", (8, 4)).save(file := io.BytesIO(), "JPEG", comment="%PDF-1.4")
    assert load(file.getvalue()).pixels.shape == (4, 8, 3)
