"""The service's configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class ServiceConfig:
    host: str = "127.0.0.1"
    port: int = 8000
    """0 selects a free port."""
    workers: int | None = None
    reader_options: Mapping[str, Any] = field(default_factory=dict)
    max_body_bytes: int = 100 * MEGABYTE
    max_page_count: int = 5000
    max_request_count: int = 64
    """Requests that may be uploading, queued or running at once."""
    upload_timeout: float = 60
    """Seconds that a client may pause while it sends a body."""
    drain_timeout: float = 5
    """Seconds for which the rest of a rejected body is discarded, so that the client can receive the response."""
