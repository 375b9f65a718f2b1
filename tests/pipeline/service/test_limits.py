import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from starlette.exceptions import HTTPException

from pipeline.cli.main import main
from pipeline.service.config import ServiceConfig
from pipeline.service.limits import LimitMiddleware
from tests.pipeline.service.client import start_server
from tests.pipeline.service.fake import BLOCK_WIDTH, TEXTS, create_image, encode_images, wait_until

BLOCKING_PNG = encode_images(create_image(0, width=BLOCK_WIDTH))


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_a_declared_size_over_the_limit_is_rejected_before_the_body_is_sent(server):
    with server.connect() as connection:
        connection.putrequest("POST", "/v1/run")
        connection.putheader("Content-Length", "1000001")
        connection.endheaders()
        response = connection.getresponse()
        assert response.status == 413 and b"limit of 1 MB" in response.read()


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_client_that_sends_an_oversized_body_receives_the_status(server, is_chunked):
    chunks = [bytes(1 << 20)] * 20
    body = iter(chunks) if is_chunked else b"".join(chunks)
    assert server.send_request("/v1/run", body, {"Connection": "close"}).status == 413


def test_a_stalled_upload_times_out():
    async def read_body(scope, receive, send):
        await receive()

    middleware = LimitMiddleware(read_body, ServiceConfig(upload_timeout=0))
    with pytest.raises(HTTPException, match="408"):
        asyncio.run(middleware({"type": "http", "method": "POST", "headers": []}, asyncio.Event().wait, None))


def test_a_disconnect_frees_the_queue_slot_and_sigterm_finishes_requests_in_flight(tmp_path):
    with start_server(tmp_path, "--workers=1", "--max-requests=2") as server, ThreadPoolExecutor(1) as executor:
        in_flight = executor.submit(server.send_request, "/v1/run", BLOCKING_PNG)
        wait_until((tmp_path / "blocked").exists)
        with server.connect() as queued:
            queued.request("POST", "/v1/run", BLOCKING_PNG)
            wait_until(lambda: len(server.list_uploads()) == 2)
            rejected = server.send_request("/v1/run", BLOCKING_PNG)
            assert (rejected.status, rejected.headers["Retry-After"]) == (503, "1")
            assert server.send_request("/healthz").status == 200
        wait_until(lambda: server.send_request("/v1/run?unknown=1", b"").status == 400)

        workers = psutil.Process(server.process.pid).children()
        server.process.terminate()
        wait_until(lambda: not is_listening(server.port))
        (tmp_path / "released").touch()
        assert in_flight.result().rows[0]["lines"][0]["text"] == TEXTS[0]
        assert server.process.wait() == 0
        assert not server.list_uploads() and not any(worker.is_running() for worker in workers)


def test_a_port_in_use_is_a_one_line_error(server, capsys):
    assert main(["serve", "--port", str(server.port)]) == 2
    assert capsys.readouterr().err.startswith(f"error: cannot listen on 127.0.0.1, port {server.port}: ")
