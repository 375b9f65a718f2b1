"""Reads a results file, zip or directory."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path, PurePath

from evaluation.datasets import DatasetError, Item, rows
from evaluation.datasets.discovery import is_hidden, is_image, list_files
from evaluation.datasets.labels import read_label_rows
from evaluation.datasets.text_files import parse_rows, read_lines, read_rows, read_text, unquote_field
from evaluation.predictions.prediction import Prediction, parse_prediction

NamedPredictions = list[tuple[str, Prediction]]

_CONFIDENCE = re.compile(rf"([01](?:\.\d*)?|\.\d+|\d(?:\.\d+)?[eE]-\d+)(?:{rows.SEPARATOR}(.*))?")


def read_results(
    path: Path, *, point_count: int | None = 4, masks: bool = False, white_background: bool = False
) -> NamedPredictions:
    """Return each prediction with the name of its image or file.

    In a zip or directory, `masks` selects the images instead of the text files. `point_count` is the number of points
    in a row of those text files: 2 for left, top, right, bottom; 4; or None for any number.
    """
    if path.is_dir() or path.suffix.lower() == ".zip":
        files = _list_members(path)
        if masks:
            results = [(name, Prediction(mask=file)) for name, file in files.items() if is_image(PurePath(name))]
        else:
            text_files = {name: file for name, file in files.items() if name.lower().endswith(".txt")}
            results = _read_box_files(text_files, point_count)
    elif path.suffix.lower() in (".jsonl", ".json") or read_text(path).lstrip().startswith("{"):
        results = list(parse_rows(path, partial(_parse_json_row, directory=path.parent), read_lines(path)))
    else:
        results = [(name, Prediction(text=text)) for name, text in read_label_rows(path)]
    if not results:
        raise DatasetError(path, "holds no masks" if masks else "holds no results")
    return [(name, replace(prediction, white_background=white_background)) for name, prediction in results]


def _list_members(path: Path) -> dict[str, Traversable]:
    if path.is_dir():
        return {file.relative_to(path).as_posix(): file for file in list_files(path)}
    try:
        archive = zipfile.ZipFile(path)
        if corrupt_name := archive.testzip():
            raise zipfile.BadZipFile(f"{corrupt_name} is corrupt")
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DatasetError(path, f"not a readable zip ({error})") from None
    root = zipfile.Path(archive)
    names = (name for name in archive.namelist() if not name.endswith("/") and not is_hidden(PurePath(name).parts))
    return {name: root / name for name in names}


def _parse_json_row(line: str, directory: Path) -> tuple[str, Prediction]:
    try:
        row = json.loads(line)
        prediction = parse_prediction(row)
        if prediction.mask and not Path(row["mask"]).is_file() and (directory / row["mask"]).is_file():
            prediction = replace(prediction, mask=directory / row["mask"])
        return str(row["image"]), prediction
    except json.JSONDecodeError as error:
        raise ValueError(f"expected one JSON object on each line ({error.msg})") from None
    except KeyError as error:
        raise ValueError(f"{error} is missing") from None
    except (AttributeError, TypeError):
        raise ValueError('expected {"image": ..., "lines": [{"quad": [[x, y], ...]}, ...]}') from None


def _read_box_files(files: Mapping[str, Traversable], point_count: int | None) -> NamedPredictions:
    """Read a competition's rows: the points, then optionally a confidence, then optionally the text."""
    all_rows = (row.strip() for file in files.values() for _, row in read_rows(file))
    parse_row: Callable[[str], Item] = rows.parse_polygon_row if point_count is None else rows.parse_quad_row
    if point_count == 2 and not all(map(rows.compile_row_pattern(8).fullmatch, all_rows)):
        parse_row = rows.parse_box_row
    boxes = {name: parse_rows(file, parse_row) for name, file in files.items()}
    # A number after the points could be a transcription, so it is a confidence only if every row has one in [0, 1].
    if all(_CONFIDENCE.fullmatch(item.text or "") for items in boxes.values() for item in items):
        boxes = {name: tuple(map(_extract_confidence, items)) for name, items in boxes.items()}
    return [(name, Prediction(lines=items, words=items)) for name, items in boxes.items()]


def _extract_confidence(item: Item) -> Item:
    (confidence,), text = rows.split_row(item.text or "", 1)
    return Item(item.polygon, unquote_field(text) or None, confidence=confidence)
