"""`Reader` on rendered signs in several scripts, and on codes."""

from pathlib import Path

import pytest

from ocrbase import runtime
from pipeline import Reader
from tests.rendering import render_image

SIGNS = Path(__file__).with_name("fixtures") / "signs"


@pytest.fixture(scope="module")
def reader():
    return Reader()


@pytest.mark.parametrize(
    ("name", "script", "expected"),
    [
        ("cyr", "Cyrl", "РЕСТОРАН\nМОСКВА\nВЫХОД\nАптека"),
        ("czech", "Latn", "Příjezd vlaků\nNáměstí Míru\nPozor, nebezpečí úrazu\nŘeznictví a uzenářství"),
        ("vietnamese", "Latn", "Phở bò Hà Nội\nĐường Nguyễn Huệ\nCấm đỗ xe\nBánh mì thịt nướng"),
        ("maths-signs-1", "Latn", "25.0 ±0.2 mm\n40 × 60 cm"),
        ("greek", "Grek", "ΕΞΟΔΟΣ ΚΙΝΔΥΝΟΥ"),
        ("arabic", "Arab", "مطار دبي الدولي"),
        ("hebrew", "Hebr", "תחנה מרכזית"),
        ("hindi", "Deva", "भारतीय रेल"),
        ("korean", "Hang", "서울 시청"),
        ("chinese", "Hani", "欢迎来到北京，请注意安全"),
        ("chinese-column", "Hani", "中国人民银行"),
        ("japanese", "Jpan", "東京駅の地下鉄のりば"),
        ("thai", "Thai", "สถานีรถไฟ"),
        ("georgian", "Zzzz", "\ufffd"),
        ("oneg", "Latn", "Blood group\n12 Jan 2020\nO Rh\n70 kg"),
        ("currency-1", "Latn", "Ramen ¥980\nGyoza ¥450"),
        ("repeated-digits-1", "Zyyy", "10000000000000000025"),
        ("seven-segment-1", "Zyyy", "10.71"),
    ],
)
def test_a_sign_is_read_in_its_own_script(reader, name, script, expected):
    result = reader.run(SIGNS / f"{name}.png")
    assert (result.text, result.lines[0].script) == (expected, script)


def test_serial_codes_are_read_as_printed(reader):
    expected = "SJ07EA7TRN 772KRK1AEL CWBU71425J 0GCJ8PT4W3 91Z3RYBULX GPUVHE77FZ E3KBV43HCC 1YU9SCWAEG CN3VTKCYX0"
    assert reader.run(SIGNS / "serial0.png").text.split() == [*expected.split(), "J1161G9U4S"]


def test_options_of_one_call_leave_the_reader_unchanged(reader):
    image = render_image((520, 200), ("Platform", 260, 60, 50), ("124", 260, 140, 50))
    assert reader.run(image, allow="0123456789").text == "124"
    assert reader.run(SIGNS / "korean.png", languages="en").text.strip("\ufffd ") == ""
    assert reader.run(image).text == "Platform\n124"


def test_an_expert_is_loaded_only_when_another_script_appears(monkeypatch):
    names = []
    initialize = runtime.Network.__init__

    def record_name(network, *arguments):
        names.append(str(arguments[-1]))
        initialize(network, *arguments)

    monkeypatch.setattr(runtime.Network, "__init__", record_name)
    reader = Reader()
    reader.run(SIGNS / "cyr.png")
    assert "expert-1.onnx" not in names
    reader.run(SIGNS / "arabic.png")
    assert "expert-1.onnx" in names
