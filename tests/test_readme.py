"""The README's examples give what it shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from pipeline.cli.main import main

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
[SHOWN] = re.findall(r"```text\n(.*?)```", README, re.S)


@pytest.fixture(autouse=True)
def beside_the_sample(tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    for name in "scene.jpg", "photos/1.jpg", "photos/2.jpg":
        shutil.copy(ROOT / "scene.jpg", tmp_path / name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", re.findall(r"python -m pipeline ([^#\n`]+)", README))
def test_commands(command, capsys):
    assert main(shlex.split(command)) == 0
    if command.strip() == "run scene.jpg":
        assert capsys.readouterr().out == SHOWN


def test_python(capsys):
    [example] = re.findall(r"```python\n(.*?)```", README, re.S)
    exec(example, {})
    assert capsys.readouterr().out.startswith(SHOWN)
