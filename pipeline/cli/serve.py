"""The `serve` command. The server is imported in `main`, so that `--help` stays fast."""

import argparse
import math

from pipeline.cli.options import add_reader_arguments, get_reader_options, parse_positive_number
from pipeline.service.config import MEGABYTE, ServiceConfig

_MAX_PORT = 65535


def add_arguments(parser: argparse.ArgumentParser) -> None:
    defaults = ServiceConfig()
    parser.add_argument("--host", default=defaults.host, help="the address to listen on (default: %(default)s)")
    parser.add_argument(
        "--port", type=_parse_port, default=defaults.port, help="0 selects a free one (default: %(default)s)"
    )
    parser.add_argument(
        "--max-size",
        type=parse_positive_number,
        default=defaults.max_body_bytes // MEGABYTE,
        metavar="MB",
        help="larger bodies get status 413 (default: %(default)s)",
    )
    parser.add_argument(
        "--max-requests",
        type=parse_positive_number,
        default=defaults.max_request_count,
        metavar="N",
        help="requests that may be running or queued; more get status 503 (default: %(default)s)",
    )
    add_reader_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from pipeline.service.server import run_server

    if args.cluster:
        raise ValueError("serve runs its workers on this machine; use --workers, not --cluster")
    config = ServiceConfig(
        host=args.host,
        port=args.port,
        workers=args.workers,
        reader_options=get_reader_options(args),
        max_body_bytes=round(args.max_size * MEGABYTE),
        max_request_count=math.ceil(args.max_requests),
    )
    run_server(config)
    return 0


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_PORT:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to {_MAX_PORT}, not {text!r}")
    return int(text)
