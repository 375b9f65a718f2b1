import sys

import pytest

from benchmarks.speed.meters import measure_command


def test_measure_command_returns_texts_or_raises_the_last_message():
    script = """print('{"text": "a"}'); print('{"lines": [{"text": "b"}, {"text": "c"}]}')"""
    assert measure_command(sys.executable, "-c", script).texts == ["a", "b c"]
    with pytest.raises(OSError, match="failed: no model"):
        measure_command(sys.executable, "-c", "raise SystemExit('no model')")
