"""The XML ground truth of ICDAR 2003 and KAIST."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from evaluation.datasets.sample import DatasetError, Item, create_rectangle


def read_icdar2003_images(path: Path) -> Iterator[tuple[str, tuple[Item, ...]]]:
    """Yield each image's path, relative to the file, with its words."""
    for image in _parse_xml(path, path.read_bytes()).iter("image"):
        name = image.findtext("imageName", "").strip().replace("\\", "/")
        if not name:
            raise DatasetError(path, "an <image> has no <imageName>", int(image.attrib["line"]))
        yield name, tuple(Item(_parse_box(path, box), box.findtext("tag")) for box in image.iter("taggedRectangle"))


def read_kaist_words(path: Path) -> tuple[Item, ...]:
    """Return an image's words. A word with any character missing has no text."""
    data = path.read_bytes()
    # Expat cannot decode the Korean multi-byte encodings that these files may declare.
    declared = re.match(rb"<\?xml[^>]*encoding=.([\w-]+)", data)
    try:
        text = data.decode(declared[1].decode() if declared else "utf-8-sig")
    except (LookupError, UnicodeDecodeError) as error:
        raise DatasetError(path, str(error)) from None
    words = []
    for word in _parse_xml(path, text).iter("word"):
        characters = [character.get("char", "") for character in word.iter("character")]
        words.append(Item(_parse_box(path, word), "".join(characters) if characters and all(characters) else None))
    return tuple(words)


def _parse_xml(path: Path, data: bytes | str) -> Element:
    """Return the tree, with each element's line number as its `line` attribute."""
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: builder.start(
        tag, attributes | {"line": str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise DatasetError(path, f"malformed XML ({expat.ErrorString(error.code)})", error.lineno) from None
    return builder.close()


def _parse_box(path: Path, element: Element) -> np.ndarray:
    try:
        x, y, width, height = (float(element.attrib[key]) for key in ("x", "y", "width", "height"))
        if math.isfinite(x + y + width + height):
            return create_rectangle(x, y, x + width, y + height)
    except (KeyError, ValueError):
        pass
    raise DatasetError(path, f"<{element.tag}> needs numbers for x, y, width and height", int(element.attrib["line"]))
