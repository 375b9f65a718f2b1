import io
import json
import zipfile

import pypdfium2
import pytest
from PIL import Image

from evaluation.datasets import read_labels
from pipeline.batch import jobs
from pipeline.cli.main import main
from tests.pipeline.service.client import FAKE_READER
from tests.pipeline.service.fake import CRASH_WIDTH, TEXTS, create_image, encode_images, wait_until

PNG = encode_images(create_image(0, 1))
TIFF = encode_images(*(create_image(index % 3) for index in range(7)), format="TIFF")
PDF = encode_images(create_image(0), create_image(1), format="PDF")


def get_texts(row):
    return [line["text"] for line in row["lines"]]


@pytest.mark.parametrize(
    ("task", "format", "data"),
    [
        *((task, "json", PNG) for task in jobs.TASKS),
        *(("run", format, TIFF) for format in ("json", "text", "csv", "hocr", "icdar")),
        ("run", "json", PDF),
    ],
    ids=lambda value: value[:4],
)
def test_responses_equal_the_commands_output(server, tmp_path, monkeypatch, task, format, data):
    monkeypatch.setattr(jobs, "READER", FAKE_READER)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sign.png").write_bytes(data)
    assert main([task, "sign.png", "--format", format, "--output", "expected", "--workers=1"]) == 0
    response = server.send_form(f"/v1/{task}?format={format}", file=data)
    assert (response.status, response.body) == (200, (tmp_path / "expected").read_bytes())


def test_a_raw_body_may_be_chunked_and_have_any_content_type(server):
    for body in (PNG, iter([PNG[:50], PNG[50:]])):
        response = server.send_request("/v1/run", body, {"Content-Type": "application/x-www-form-urlencoded"})
        assert response.headers["Content-Type"] == "application/json"
        assert [(row["image"], get_texts(row)) for row in response.rows] == [("-", TEXTS[:2])]


def test_options_apply_to_one_request(server):
    def read_lines(query):
        return server.send_request(f"/v1/run?{query}", PNG).rows[0]["lines"]

    assert read_lines("min-confidence=0.9") == read_lines("min_confidence=0.9") == []
    assert read_lines("lexicon=OPEN,CLOSED")[0]["text"] == "OPEN|CLOSED"
    assert read_lines("lexicon=1,000&lexicon=2")[0]["text"] == "1,000|2"
    assert read_lines("preset=paper")[0]["source"] == "regions"
    assert [(line["text"], line["source"]) for line in read_lines("")] == [(text, "prior") for text in TEXTS[:2]]


def test_names_from_the_client_are_never_opened(server):
    (server.directory / "words").write_text("SECRET")
    (server.directory / "other.png").write_bytes(encode_images(create_image(4)))
    assert get_texts(server.send_request("/v1/run?lexicon=words", PNG).rows[0])[0] == "words"
    assert get_texts(server.send_form("/v1/run", "other.png", file=PNG).rows[0]) == TEXTS[:2]
    assert server.send_request("/v1/run", b"other.png").status == 422


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/v1/run", b"", 422, "empty"),
        ("/v1/run", b"plain text", 422, "not an image"),
        ("/v1/run", PNG[:-40], 422, "damaged"),
        ("/v1/run", PDF[:200], 422, "PDF"),
        ("/v1/run?languages=xx", PNG, 422, "unsupported language"),
        ("/v1/run?languages=xx", TIFF, 422, "unsupported language"),
        ("/v1/run?recognizer=models", PNG, 400, "recognizer is not a parameter"),
        ("/v1/run?lexicon=words.txt", PNG, 400, "lexicon takes words"),
        ("/v1/run?min-confidence=nan", PNG, 400, "min-confidence must be a number from 0 to 1"),
        ("/v1/run?allow=1&allow=2", PNG, 400, "only once"),
        ("/v1/detect?allow=1", PNG, 400, "allow is not a parameter"),
        ("/v1/read?format=hocr", PNG, 400, "format must be one of"),
        ("/v1/run?format=srt", PNG, 422, "needs a video"),
        ("/v1/preview?page=8", TIFF, 422, "no page 8"),
        ("/v1/export", PNG, 400, "multipart"),
        ("/v1/run", None, 405, "Method Not Allowed"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_bad_input_gets_a_status_and_its_cause(server, path, body, status, message):
    response = server.send_request(path, body)
    assert response.status == status and message in response.rows[0]["error"]
    assert str(server.directory) not in response.rows[0]["error"]


def test_a_malformed_form_is_rejected(server):
    assert "unknown multipart field 'image'" in server.send_form("/v1/run", image=PNG).rows[0]["error"]
    assert server.send_form("/v1/export", file=PNG).status == 400
    for content_type in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert server.send_request("/v1/run", PNG, {"Content-Type": content_type}).status == 400


def test_a_crash_fails_only_its_page_and_the_worker_is_replaced(server):
    pages = encode_images(create_image(0, width=CRASH_WIDTH), create_image(1), format="TIFF")
    failure, result = server.send_request("/v1/run", pages).rows
    assert "killing its worker" in failure["error"] and get_texts(result) == [TEXTS[1]]
    response = server.send_request("/v1/run?format=text", pages)
    assert response.status == 500 and response.rows[0]["error"].startswith("page 1: ")
    assert [server.send_request("/v1/run", PNG).status for _ in range(2)] == [200, 200]
    wait_until(lambda: not server.list_uploads())


def test_preview_renders_the_page_that_was_read(server):
    row = server.send_request("/v1/run", PDF).rows[1]
    preview = Image.open(io.BytesIO(server.send_request("/v1/preview?page=2", PDF).body))
    assert preview.size == (row["width"], row["height"]) and preview.getpixel((100, 30))[0] == pytest.approx(30, abs=5)


def test_a_training_set_holds_the_corrected_words_that_are_legible(server, tmp_path):
    data = encode_images(create_image(0, 3))
    [row] = server.send_request("/v1/run", data).rows
    row["lines"][0]["words"][1]["text"] = 'br\n"ead",'
    response = server.send_form("/v1/export?format=training", file=data, rows=json.dumps(row).encode())
    zipfile.ZipFile(io.BytesIO(response.body)).extractall(tmp_path)
    labels = read_labels(tmp_path / "gt.txt")
    assert [text for _, text in labels] == ["Fresh", 'br "ead",']
    crop = Image.open(labels[0][0])
    assert crop.getpixel((crop.width // 2, crop.height // 2)) == (10, 10, 10)


@pytest.mark.parametrize("data", [PNG, PDF], ids=["png", "pdf"])
def test_a_searchable_pdf_embeds_the_upload_and_not_the_named_image(server, data):
    rows = server.send_form("/v1/run", "absent.png", file=data).body.replace(b"bread", b"rolls")
    responses = {
        "Fresh bread": server.send_request("/v1/run?format=pdf", data),
        "Fresh rolls": server.send_form("/v1/export?format=pdf", file=data, rows=rows),
    }
    for expected, response in responses.items():
        with pypdfium2.PdfDocument(response.body) as document:
            assert len(document) == len(rows.splitlines())
            assert expected in document[0].get_textpage().get_text_bounded()


@pytest.mark.parametrize("rows", [b"", b"{", b'{"text": "a", "confidence": 1}', b'{"error": "e", "image": 7}'])
def test_export_rejects_invalid_rows(server, rows):
    assert server.send_form("/v1/export?format=csv", file=PNG, rows=rows).status == 422


def test_health_and_schema(server):
    assert server.send_request("/healthz").rows == [{"status": "ok"}]
    [schema] = server.send_request("/openapi.json").rows
    names = {parameter["name"] for parameter in schema["paths"]["/v1/read"]["post"]["parameters"]}
    assert names == {"format", "allow", "lexicon", "languages"}
    [row] = server.send_request("/v1/run", PNG).rows
    assert row["lines"][0].keys() <= schema["components"]["schemas"]["Line"]["properties"].keys()
