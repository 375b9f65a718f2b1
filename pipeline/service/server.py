"""Starts the workers and serves HTTP until SIGTERM or SIGINT."""

import signal
import socket
import sys
from contextlib import closing

import uvicorn

from pipeline.batch.jobs import JobConfig
from pipeline.batch.scheduler import start_process_pool
from pipeline.service.app import create_app
from pipeline.service.config import ServiceConfig
from pipeline.service.dispatch import Dispatcher


def run_server(config: ServiceConfig) -> None:
    """Serve until a signal arrives, then finish the requests in flight. Must be called in the main thread."""
    job_config = JobConfig(options=dict(config.reader_options))
    # uvicorn raises the signal again after its shutdown. The default action would skip closing the pool.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _open_socket(config) as listener, closing(start_process_pool(job_config, config.workers)) as pool:
        pool.wait_until_ready()
        app = create_app(Dispatcher(pool, job_config), config)
        host, port = listener.getsockname()[:2]
        authority = f"[{host}]:{port}" if listener.family == socket.AF_INET6 else f"{host}:{port}"
        print(f"serving on http://{authority}/ with {pool.size} worker(s)", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none")).run([listener])


def _open_socket(config: ServiceConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise ValueError(f"cannot listen on {config.host}, port {config.port}: {reason}") from None
    # Connections inherit this. Without it, Nagle's algorithm delays a response's body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
