"""Ground truth from MATLAB: Total-Text's polygons, as saved or as printed, and IIIT5K's labels."""

import re
from pathlib import Path

import numpy as np

from evaluation.datasets.sample import DatasetError, Item
from evaluation.datasets.text_files import read_text

# x: [[115 503 494]], y: [[322 346 426]], ornt: [u'm'], transcriptions: [u'TEXT'], which may wrap over lines.
_RECORD = re.compile(
    r"x:\s*\[\[([-\d\s]+)\]\],\s*y:\s*\[\[([-\d\s]+)\]\],\s*ornt:\s*\[[^\]]*\],\s*"
    r"transcriptions:\s*\[(?:u?(['\"])(.*)\3)?\]\s*"
)


def read_total_text_txt(path: Path) -> tuple[Item, ...]:
    """Return the words of a `poly_gt_imgN.txt`."""
    text = read_text(path)
    items = []
    position = len(text) - len(text.lstrip())
    while position < len(text):
        try:
            match = _RECORD.match(text, position)
            if not match:
                raise ValueError("expected x: [[...]], y: [[...]], ornt: [...], transcriptions: [...]")
            label = (match[4] or "").encode("latin-1", "backslashreplace").decode("unicode_escape")
            items.append(_create_item(match[1].split(), match[2].split(), label))
        except ValueError as error:
            raise DatasetError(path, str(error), text.count("\n", 0, position) + 1) from None
        position = match.end()
    return tuple(items)


def read_total_text_mat(path: Path) -> tuple[Item, ...]:
    """Return the words of a `poly_gt_imgN.mat`, whose rows are `x:`, xs, `y:`, ys, text and orientation."""
    try:
        return tuple(_create_item(row[1], row[3], "".join(row[4].ravel())) for row in _load_table(path))
    except (IndexError, TypeError, ValueError) as error:
        raise DatasetError(path, f"not a Total-Text table ({error})") from None


def read_iiit5k_labels(path: Path) -> list[tuple[str, str]]:
    """Return each crop's path and text, from `testdata.mat` or `traindata.mat`."""
    try:
        return [(str(row["ImgName"].item()), str(row["GroundTruth"].item())) for row in _load_table(path).ravel()]
    except (IndexError, TypeError, ValueError) as error:
        raise DatasetError(path, f"not an IIIT5K table ({error})") from None


def _load_table(path: Path) -> np.ndarray:
    """Return the file's only variable."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        return [value for name, value in loadmat(path).items() if not name.startswith("__")][0]
    except (MatReadError, NotImplementedError, OSError) as error:
        raise ValueError(error) from None


def _create_item(xs: object, ys: object, text: str) -> Item:
    x = np.array(xs, float).ravel()
    y = np.array(ys, float).ravel()
    if len(x) != len(y):
        raise ValueError(f"{len(x)} x values but {len(y)} y values")
    ignore = text in ("", "#", "###")
    return Item(np.column_stack([x, y]), None if ignore else text, ignore)
