"""SubRip subtitles: one cue for each track of a video."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.escaping import escape_unprintable
from pipeline.output.formats import Sink, Write
from pipeline.result import Row, Track, VideoResult, format_quad

# SubRip has no escapes. A word joiner, which is invisible, keeps a player from parsing a tag, an override or a timing.
_MARKUP = re.compile(r"<(?=/?[A-Za-z][^<>]*>)|\{(?=[\\A-Za-z][^{}]*\})|\\(?=[Nnh])|--(?=>)")
_WORD_JOINER = "\u2060"


@contextmanager
def open_writer(sink: Sink) -> Iterator[Write]:
    cue_numbers = itertools.count(1)

    def write_row(row: Row, _name: str) -> None:
        if not isinstance(row, VideoResult):
            return
        for track in sorted(row.tracks, key=lambda track: track.start):
            timing = f"{format_timestamp(track.start, ',')} --> {format_timestamp(track.end, ',')}"
            text = _MARKUP.sub(lambda match: match[0] + _WORD_JOINER, format_track(track))
            sink.write_text(f"{next(cue_numbers)}\n{timing}\n{text}\n\n")

    yield write_row


def format_timestamp(seconds: float, decimal_separator: str = ".") -> str:
    """Return "HH:MM:SS.mmm"."""
    whole_seconds, milliseconds = divmod(round(1000 * seconds), 1000)
    hours, remainder = divmod(whole_seconds, 3600)
    return f"{hours:02}:{remainder // 60:02}:{remainder % 60:02}{decimal_separator}{milliseconds:03}"


def format_track(track: Track) -> str:
    """Return the track's printable text, or its first quad if it was only detected."""
    return format_quad(track.observations[0].quad) if track.text is None else escape_unprintable(track.text)
