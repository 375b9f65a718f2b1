import runpy
import sys

import pytest

from benchmarks import tables


@pytest.fixture
def data(tmp_path, save_image):
    save_image(tmp_path / "KAIST/English/Mobile_Phone/shops/1.JPG")
    save_image(tmp_path / "KAIST/English/Mobile_Phone/shops/1.bmp")
    save_image(tmp_path / "MSRA-TD500/test/IMG_1.JPG")
    (tmp_path / "MSRA-TD500/test/IMG_1.gt").write_text("0 0 10 5 30 10 0\n1 0 10 25 30 10 0")
    return tmp_path


def test_the_tables_set_measured_rows_beside_quoted_ones(data, capsys):
    tables.main([str(data), "--workers", "1"])
    out = " ".join(capsys.readouterr().out.split())
    assert "| Gomez and Karatzas | quoted | 0.58 / 0.54 / 0.56 | 0.71 / 0.57 / 0.64 |" in out
    assert "| Ours, paper preset | measured | 1.00 / 1.00 / 1.00 [1.00, 1.00] | not measured |" in out
    assert "| Ours, default preset | measured | 1.00 / 0.50 / 0.67 [0.67, 0.67] | not measured |" in out
    assert "MSRA-TD500: `yao`, pooled, 1 images" in out and "1.bmp: has no XML file" in out


def test_a_data_set_script_scores_both_presets(data, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(data / "MSRA-TD500"), "--workers", "1"])
    runpy.run_module("benchmarks.msra_td500", run_name="__main__")
    out = capsys.readouterr().out
    assert "paper preset" in out and "default preset" in out and out.count("| yao ") == out.count("| iou ") == 2
