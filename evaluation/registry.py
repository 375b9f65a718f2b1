"""The names of the data sets and protocols. Imports nothing heavy, so that a command's help can use it."""

from typing import NamedTuple

BOX_PROTOCOLS = ("yao", "lucas", "deteval", "icdar2013", "iou", "end-to-end")
TEXT_PROTOCOLS = ("end-to-end", "bag-of-words", "words")
PROTOCOLS = ("pixels", *dict.fromkeys((*BOX_PROTOCOLS, *TEXT_PROTOCOLS)))


class Dataset(NamedTuple):
    title: str
    protocols: tuple[str, ...]  # those that its ground truth supports, the default first
    level: str = "words"  # what its boxes enclose
    point_count: int | None = 4  # in a row of its competition's results; None for any number


def _list_scene_protocols(default: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((default, *BOX_PROTOCOLS, *TEXT_PROTOCOLS)))


DATASETS = {
    "kaist": Dataset("KAIST", _list_scene_protocols("pixels")),
    "msrrc": Dataset("MSRRC", ("pixels",)),
    "msra-td500": Dataset("MSRA-TD500", ("yao", "iou", "lucas", "deteval", "icdar2013"), level="lines"),
    "icdar2003": Dataset("ICDAR 2003", _list_scene_protocols("lucas"), point_count=2),
    "icdar2013": Dataset("ICDAR 2013", _list_scene_protocols("deteval"), point_count=2),
    "icdar2013-masks": Dataset("ICDAR 2013 masks", ("pixels",)),
    "icdar2013-words": Dataset("ICDAR 2013 words", ("words",)),
    "icdar2015": Dataset("ICDAR 2015", _list_scene_protocols("iou")),
    "total-text": Dataset("Total-Text", _list_scene_protocols("iou"), point_count=None),
    "mlt": Dataset("MLT", _list_scene_protocols("iou")),
    "iiit5k": Dataset("IIIT5K", ("words",)),
    "icdar": Dataset("Custom images", _list_scene_protocols("iou")),
}
