"""The reader's results: immutable values that convert to JSON rows and back."""

from __future__ import annotations

import json
import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pipeline.escaping import escape_unprintable

if TYPE_CHECKING:
    import numpy as np

Point = tuple[int, int]
Quad = tuple[Point, Point, Point, Point]


@dataclass(frozen=True, slots=True)
class Word:
    """A word. `quad` is its corners in pixels of the upright image, clockwise from the text's own top left."""

    quad: Quad
    confidence: float
    text: str | None = None
    crop: np.ndarray | None = field(default=None, compare=False, repr=False)
    """The rectified word, uint8 (height, width, 3), with `crops=True`."""

    def __post_init__(self) -> None:
        _set_fields(self, quad=_round_quad(self.quad), confidence=_round_confidence(self.confidence))

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(text=self.text, confidence=self.confidence, quad=[list(point) for point in self.quad])

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Word:
        return cls(row["quad"], row["confidence"], row.get("text"))


@dataclass(frozen=True, slots=True)
class Line:
    """A line of words. `source` is what it was built from: "regions" or "prior"."""

    quad: Quad
    confidence: float
    words: tuple[Word, ...]
    source: str
    text: str | None = None
    block: int | None = None
    """The index of its block in the image; None in results stored by release 0.6 or earlier."""
    row: int | None = None
    """The index of its row in the image. Cells that are read across share one."""
    script: str | None = None
    """The ISO 15924 code of `text`."""

    def __post_init__(self) -> None:
        confidence = _round_confidence(self.confidence)
        _set_fields(self, quad=_round_quad(self.quad), confidence=confidence, words=tuple(self.words))

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(
            text=self.text,
            confidence=self.confidence,
            script=self.script,
            source=self.source,
            block=self.block,
            row=self.row,
            quad=[list(point) for point in self.quad],
            words=[word.to_dict() for word in self.words],
        )

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Line:
        words = tuple(map(Word.from_dict, row["words"]))
        optional = {name: row.get(name) for name in ("text", "block", "row", "script")}
        return cls(row["quad"], row["confidence"], words, row["source"], **optional)


@dataclass(frozen=True, slots=True)
class Block:
    """A sign, a paragraph, a column of prose or a table: one or more lines, in reading order."""

    lines: tuple[Line, ...]

    @property
    def rows(self) -> tuple[tuple[Line, ...], ...]:
        """The lines, grouped into the cells of each row."""
        return _group_lines(self.lines, lambda line: line.row)

    @property
    def text(self) -> str:
        """One line of text for each row, with its cells separated by tabs."""
        rows = ("\t".join(line.text for line in row if line.text) for row in self.rows)
        return "\n".join(filter(None, rows))

    @property
    def quad(self) -> Quad:
        """The bounding rectangle of the lines in their mean direction, clockwise from the text's own top left."""
        quads = [[complex(*point) for point in line.quad] for line in self.lines]
        direction = sum(quad[1] - quad[0] + quad[2] - quad[3] for quad in quads) or 1
        direction /= abs(direction)
        xs = [(point / direction).real for quad in quads for point in quad]
        ys = [(point / direction).imag for quad in quads for point in quad]
        corners = (min(xs), min(ys)), (max(xs), min(ys)), (max(xs), max(ys)), (min(xs), max(ys))
        points = [complex(*corner) * direction for corner in corners]
        return _round_quad((point.real, point.imag) for point in points)


@dataclass(frozen=True, slots=True)
class Result:
    """The lines of one image, in reading order."""

    width: int
    height: int
    lines: tuple[Line, ...]
    image: str | None = None
    page: int | None = None
    """Counted from 1, in a PDF or a file of several pages."""
    orientation: int | None = None
    """The EXIF orientation (2 to 8) that was applied to make the image upright."""
    mask: np.ndarray | None = field(default=None, compare=False, repr=False)
    """uint8 (height, width), text 255 on 0, with `mask=True`."""
    mask_file: str | None = None
    """Where `--mask` saved the mask; the row's `mask` key."""

    def __post_init__(self) -> None:
        _set_fields(self, width=int(self.width), height=int(self.height), lines=tuple(self.lines))

    @property
    def text(self) -> str:
        """One line of text for each row, with its cells separated by tabs."""
        return "\n".join(text for block in self.blocks if (text := block.text))

    @property
    def words(self) -> tuple[Word, ...]:
        """The words of all the lines."""
        return tuple(word for line in self.lines for word in line.words)

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The lines, grouped by `block`. A line without one is a block by itself."""
        return tuple(map(Block, _group_lines(self.lines, lambda line: line.block)))

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(
            image=self.image,
            page=self.page,
            width=self.width,
            height=self.height,
            orientation=self.orientation,
            mask=self.mask_file,
            lines=[line.to_dict() for line in self.lines],
        )

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Result:
        return cls(
            row["width"],
            row["height"],
            tuple(map(Line.from_dict, row["lines"])),
            image=row.get("image"),
            page=row.get("page"),
            orientation=row.get("orientation"),
            mask_file=row.get("mask"),
        )

    def _repr_html_(self) -> str:
        """Return what a notebook shows: the lines' outlines above a table of their text."""
        polygons = ""
        table_rows = ""
        for line in self.lines:
            text = escape(escape_unprintable(line.text or ""))
            points = format_quad(line.quad)
            polygons += f'<polygon points="{points}" fill="#0b7a4b" fill-opacity="0.35"><title>{text}</title></polygon>'
            table_rows += f'<tr><td dir="auto" style="text-align:start">{text}</td><td>{line.confidence:.2f}</td></tr>'
        # The two class names keep MathJax from typesetting text between two dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(format_label(self))} {self.width} × {self.height}</p>"
            f'<svg viewBox="0 0 {self.width} {self.height}" style="width:480px;max-height:360px;background:#f4f4f4">'
            f"{polygons}</svg><table><tr><th>Text</th><th>Confidence</th></tr>{table_rows}</table></div>"
        )


@dataclass(frozen=True, slots=True)
class Reading:
    """The text of an image that is already cropped to a word or a line."""

    text: str
    confidence: float
    image: str | None = None
    page: int | None = None
    script: str | None = None
    """The ISO 15924 code of `text`."""

    def __post_init__(self) -> None:
        _set_fields(self, confidence=_round_confidence(self.confidence))

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(
            image=self.image, page=self.page, text=self.text, confidence=self.confidence, script=self.script
        )

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Reading:
        return cls(row["text"], row["confidence"], row.get("image"), row.get("page"), row.get("script"))


@dataclass(frozen=True, slots=True)
class Observation:
    """The position of a track in the frame at `time` seconds."""

    time: float
    quad: Quad

    def __post_init__(self) -> None:
        _set_fields(self, time=_round_seconds(self.time), quad=_round_quad(self.quad))

    def to_dict(self) -> dict[str, Any]:
        return {"time": self.time, "quad": [list(point) for point in self.quad]}

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Observation:
        return cls(row["time"], row["quad"])


class _PackedObservations(Sequence[Observation]):
    """An immutable sequence that takes 40 bytes for each observation, since an hour of video has many."""

    def __init__(self, observations: Iterable[Observation]) -> None:
        self._times = array("d")
        self._coordinates = array("i")
        for observation in observations:
            self._times.append(observation.time)
            self._coordinates.extend(value for point in observation.quad for value in point)

    def __len__(self) -> int:
        return len(self._times)

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if isinstance(position, range):
            return tuple(map(self.__getitem__, position))
        values = self._coordinates[8 * position : 8 * position + 8]
        return Observation(self._times[position], _round_quad(zip(values[::2], values[1::2], strict=True)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(tuple(self))


@dataclass(frozen=True, slots=True)
class Track:
    """One line of text in a video, from `start` to `end` seconds. `text` is None if it was only detected."""

    start: float
    end: float
    confidence: float
    observations: Sequence[Observation]
    text: str | None = None
    script: str | None = None

    def __post_init__(self) -> None:
        _set_fields(
            self, confidence=_round_confidence(self.confidence), observations=_PackedObservations(self.observations)
        )
        _set_fields(self, start=_round_seconds(self.start), end=_round_seconds(self.end))

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(
            text=self.text,
            confidence=self.confidence,
            script=self.script,
            start=self.start,
            end=self.end,
            observations=[observation.to_dict() for observation in self.observations],
        )

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Track:
        observations = list(map(Observation.from_dict, row["observations"]))
        return cls(row["start"], row["end"], row["confidence"], observations, row.get("text"), row.get("script"))


@dataclass(frozen=True, slots=True)
class VideoResult:
    """The tracks of one video, by start time."""

    width: int
    height: int
    duration: float
    tracks: tuple[Track, ...]
    image: str | None = None
    error: str | None = None
    """Why decoding stopped early. `tracks` then covers the frames before that."""
    page: ClassVar[None] = None

    def __post_init__(self) -> None:
        _set_fields(self, width=int(self.width), height=int(self.height))
        _set_fields(self, duration=_round_seconds(self.duration), tracks=tuple(self.tracks))

    @property
    def text(self) -> str:
        """One line of text for each track."""
        return "\n".join(track.text for track in self.tracks if track.text)

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(
            image=self.image,
            width=self.width,
            height=self.height,
            duration=self.duration,
            tracks=[track.to_dict() for track in self.tracks],
            error=self.error,
        )

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> VideoResult:
        tracks = tuple(map(Track.from_dict, row["tracks"]))
        return cls(row["width"], row["height"], row["duration"], tracks, row.get("image"), row.get("error"))


@dataclass(frozen=True, slots=True)
class Failure:
    """What a batch gives in place of a result for an input that it could not read."""

    error: str
    image: str | None = None
    page: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return _drop_none(image=self.image, page=self.page, error=self.error)

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Failure:
        return cls(row["error"], row.get("image"), row.get("page"))


Row = Result | Reading | VideoResult | Failure


def format_label(row: Row) -> str:
    """Return the printable name of the row's image, with its page."""
    return escape_unprintable(row.image or "image") + (f", page {row.page}" if row.page else "")


def format_quad(quad: Quad) -> str:
    """Return "x1,y1,x2,y2,x3,y3,x4,y4"."""
    return ",".join(f"{x},{y}" for x, y in quad)


def parse_row(line: str | bytes) -> Row:
    """Parse one line of `--format json`. Keys that this release does not know are ignored."""
    try:
        row = json.loads(line)
        if "tracks" in row:
            return VideoResult.from_dict(row)
        return (Failure if "error" in row else Result if "lines" in row else Reading).from_dict(row)
    except KeyError as error:
        raise ValueError(f"not a result row: it has no {error}") from error
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"not a result row: {error}") from error


def load_results(path: str | os.PathLike[str]) -> Iterator[Row]:
    """Yield the rows of a file written with `--format json`."""
    with Path(path).open("rb") as file:
        for line_number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield parse_row(line)
            except ValueError as error:
                raise ValueError(f"{path}, line {line_number}: {error}") from error


def _group_lines(lines: Iterable[Line], get_index: Callable[[Line], int | None]) -> tuple[tuple[Line, ...], ...]:
    """Group consecutive lines of equal index. A line whose index is None is a group by itself."""
    groups: list[tuple[Line, ...]] = []
    for index, members in groupby(lines, get_index):
        group = tuple(members)
        groups += [(line,) for line in group] if index is None else [group]
    return tuple(groups)


def _set_fields(frozen: object, **values: object) -> None:
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def _round_quad(corners: Any) -> Quad:
    a, b, c, d = ((round(float(x)), round(float(y))) for x, y in corners)
    return a, b, c, d


def _round_confidence(value: float) -> float:
    return round(float(value), 4)


def _round_seconds(value: float) -> float:
    return round(float(value), 3)


def _drop_none(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
