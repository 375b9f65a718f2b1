"""Plain text: one line for each row or track, with each input named in a batch."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.escaping import escape_unprintable
from pipeline.output.formats import Sink, Write
from pipeline.output.formats.srt import format_timestamp, format_track
from pipeline.result import Failure, Line, Reading, Result, Row, VideoResult, format_label, format_quad


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    def write_row(row: Row, _name: str) -> None:
        is_named = sink.batch or row.page
        if isinstance(row, Reading):
            sink.write_text((f"{format_label(row)}\t" if is_named else "") + escape_unprintable(row.text) + "\n")
        elif not isinstance(row, Failure):
            rows = _format_rows(row) if isinstance(row, Result) else _format_tracks(row)
            body = "".join(f"{text}\n" for text in rows if text)
            sink.write_text(f"==> {format_label(row)} <==\n{body}\n" if is_named else body)

    yield write_row


def _format_rows(result: Result) -> Iterator[str]:
    """Yield each row's cells, separated by tabs; or each line's quad, if the lines were only detected."""
    if all(line.text is None for line in result.lines):
        return (format_quad(line.quad) for line in result.lines)
    return (_format_cells(cells) for block in result.blocks for cells in block.rows)


def _format_cells(cells: tuple[Line, ...]) -> str:
    return "\t".join(escape_unprintable(cell.text) for cell in cells if cell.text)


def _format_tracks(video: VideoResult) -> Iterator[str]:
    for track in video.tracks:
        yield f"{format_timestamp(track.start)} --> {format_timestamp(track.end)}\t{format_track(track)}"
