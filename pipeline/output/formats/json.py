"""JSON lines: a row for each image. `pipeline.load_results` reads them back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pipeline.output.formats import Sink, Write
from pipeline.result import Row, Track, VideoResult


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    yield lambda row, _name: sink.write_text(_encode_row(row) + "\n")


def _encode_row(row: Row) -> str:
    if isinstance(row, VideoResult):  # One track at a time is converted, which bounds the memory for a long video.
        return json.dumps(replace(row, tracks=()).to_dict() | {"tracks": row.tracks}, default=Track.to_dict)
    return json.dumps(row.to_dict())
