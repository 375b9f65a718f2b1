"""The examples of docs/service.md, on the real reader."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from pipeline.batch.jobs import READER
from pipeline.cli.main import main
from tests.pipeline.service.client import ROOT, start_server

DOCUMENT = (ROOT / "docs" / "service.md").read_text("utf-8")
DOCUMENTED_URL = "http://127.0.0.1:8000"


@pytest.fixture(scope="module")
def real_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("service")
    shutil.copy(ROOT / "scene.jpg", directory)
    with start_server(directory, "--workers=1", reader=READER) as server:
        yield server


def run_example(server, *command):
    arguments = [argument.replace(DOCUMENTED_URL, server.url) for argument in command]
    return subprocess.check_output(arguments, cwd=server.directory, env=os.environ | {"no_proxy": "127.0.0.1"})


def test_shell_examples(real_server, capsys):
    script = "\n".join(re.findall(r"^curl .*", DOCUMENT, re.MULTILINE))
    assert run_example(real_server, "bash", "-ec", script).startswith(b"Harbour Caf")
    assert main(["run", str(ROOT / "scene.jpg"), "--format=json", "--workers=1"]) == 0
    expected = json.loads(capsys.readouterr().out) | {"image": "scene.jpg"}
    assert json.loads((real_server.directory / "scene.json").read_bytes()) == expected
    assert b"PLATFORM" in (real_server.directory / "scene.csv").read_bytes()
    assert (real_server.directory / "scene.pdf").read_bytes().startswith(b"%PDF")


def test_python_example(real_server):
    [example] = re.findall(r"```python\n(.*?)```", DOCUMENT, re.DOTALL)
    assert b"PLATFORM" in run_example(real_server, sys.executable, "-c", example)


@pytest.mark.parametrize(("name", "value"), [("allow", "0123456789"), ("languages", "en"), ("min-confidence", "0.99")])
def test_documented_parameters_equal_the_flags(real_server, capsys, name, value):
    assert main(["run", str(ROOT / "scene.jpg"), f"--{name}={value}", "--format=json", "--workers=1"]) == 0
    [row] = real_server.send_request(f"/v1/run?{name}={value}", (ROOT / "scene.jpg").read_bytes()).rows
    assert row["lines"] == json.loads(capsys.readouterr().out)["lines"]
