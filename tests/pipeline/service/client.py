"""Starts `serve` in a subprocess on a free loopback port, and sends it requests."""

import http.client
import json
import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[3]
FAKE_READER = "tests.pipeline.service.fake:FakeReader"
TIMEOUT = 120


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def rows(self):
        return [json.loads(line) for line in self.body.splitlines()]


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    directory: Path
    """The server's working directory, which also holds its temporary files."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT))

    def send_request(self, path, body=None, headers=None):
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def send_form(self, path, filename="sign.png", **files):
        header = '--boundary\r\nContent-Disposition: form-data; name="{}"; filename="{}"\r\n\r\n'
        body = b"".join(header.format(field, filename).encode() + data + b"\r\n" for field, data in files.items())
        headers = {"Content-Type": "multipart/form-data; boundary=boundary"}
        return self.send_request(path, body + b"--boundary--\r\n", headers)

    def list_uploads(self):
        return list(self.directory.glob("scene-text-*"))


@contextmanager
def start_server(directory, *flags, reader=FAKE_READER):
    script = f"import pipeline.batch.jobs as jobs; jobs.READER = {reader!r}; import pipeline.__main__"
    command = [sys.executable, "-c", script, "serve", "--port=0", *flags]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(directory)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=directory, env=environment) as process:
        try:
            line = process.stderr.readline()
            match = re.search(r"http://127\.0\.0\.1:(\d+)/", line)
            assert match, line + process.stderr.read()
            yield Server(process, int(match[1]), directory)
        finally:
            (directory / "released").touch()
            process.terminate()
            messages = process.stderr.read()
    assert "Traceback" not in messages, messages
