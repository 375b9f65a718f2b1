"""Each data set's layout: which files hold its ground truth, and which image each belongs to."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from evaluation.datasets import matlab, rows, xml
from evaluation.datasets.discovery import IMAGE_SUFFIXES, FileIndex, get_image_stem, is_image
from evaluation.datasets.labels import read_label_rows
from evaluation.datasets.sample import DatasetError, Item, Sample
from evaluation.datasets.text_files import parse_rows

_MASK_NAME = re.compile(r"(?<![a-z])(gt|masks?|ground[ _-]?truths?|labels?)(?![a-z])", re.IGNORECASE)


def load(dataset: str, root: Path, split: str | None = None) -> list[Sample]:
    """Read a data set's ground truth.

    `root` is the directory as downloaded. `split` is `train`, `val` or `test`; by default the test split, or the only
    one present. A sample whose image is missing has `image` None. Raises `DatasetError`.
    """
    if dataset not in READERS:
        raise ValueError(f"unknown data set {dataset!r}; choose from {', '.join(READERS)}")
    samples: dict[str, Sample] = {}
    for sample in READERS[dataset](FileIndex(Path(root), split)):
        if samples.setdefault(sample.name, sample) is not sample:
            raise DatasetError(root, f"holds ground truth for {sample.name} twice; name a directory with one copy")
    if not samples:
        raise DatasetError(root, f"found no {dataset} ground truth")
    return list(samples.values())


def _create_sample(index: FileIndex, path: Path, items: tuple[Item, ...] = ()) -> Sample:
    """Return the sample for the image that the ground-truth file `path` is named after."""
    stem = get_image_stem(path)
    return Sample(stem, index.find_image(stem, path), items)


def _read_scenes(index: FileIndex, files: Iterable[Path], parse_row: Callable[[str], Item]) -> Iterator[Sample]:
    return (_create_sample(index, path, parse_rows(path, parse_row)) for path in files)


def _read_msra_td500(index: FileIndex) -> Iterator[Sample]:
    files = index.select_split(index.find_files(r".+\.gt"), "IMG_N.gt files")
    return _read_scenes(index, files, rows.parse_rotated_row)


def _read_competition(index: FileIndex, parse_row: Callable[[str], Item]) -> Iterator[Sample]:
    """Read one `gt_*.txt` per image, skipping the masks' character lists and the end-to-end task's second copy."""
    files = [
        path
        for path in index.find_files(r"(gt_.*|(tr_)?img_)\d+\.txt")
        if not (path.name.lower().startswith("gt_") and index.find_sibling(path, IMAGE_SUFFIXES))
    ]
    files = index.select_split(files, "gt_img_N.txt files")
    return _read_scenes(index, [path for path in files if "task4" not in path.parent.name.lower()] or files, parse_row)


def _read_custom_images(index: FileIndex) -> Iterator[Sample]:
    """Read images with `gt_<stem>.txt` or `<stem>.txt`. A `<stem>.txt` without an image is not ground truth."""
    files = [
        path
        for path in index.find_files(r".+\.txt")
        if path.name.lower().startswith("gt_") or index.find_image(get_image_stem(path), path)
    ]
    files = index.select_split(files, "images with a gt_<stem>.txt or <stem>.txt file")
    has_duplicate_stems = len(set(map(get_image_stem, files))) < len(files)
    for path, sample in zip(files, _read_scenes(index, files, rows.parse_quad_row), strict=True):
        qualified_name = index.get_relative_name((sample.image or path).with_name(sample.name))
        yield replace(sample, name=qualified_name) if has_duplicate_stems else sample


def _read_total_text(index: FileIndex) -> Iterator[Sample]:
    """Read the official text files, else a copy with plain polygon rows, else the official MATLAB files."""
    readers: dict[str, Callable[[Path], tuple[Item, ...]]] = {
        r"poly_gt_img\d+\.txt": matlab.read_total_text_txt,
        r"(gt_)?img\d+(\.jpg)?\.txt": partial(parse_rows, parse_row=rows.parse_polygon_row),
        r"(poly_)?gt_img\d+\.mat": matlab.read_total_text_mat,
    }
    files = index.select_split(index.find_files("|".join(readers)), "poly_gt_imgN.txt or .mat files")
    for pattern, read_items in readers.items():
        if selected := [path for path in files if re.fullmatch(pattern, path.name, re.IGNORECASE)]:
            yield from (_create_sample(index, path, read_items(path)) for path in selected)
            return


def _resolve_entry(index: FileIndex, list_path: Path, entry: str) -> tuple[str, Path | None]:
    """Return the sample name and the image for `entry`, a path relative to the file `list_path`."""
    path = PurePosixPath(entry)
    image = index.find_sibling(list_path.parent / path, [path.suffix.lower(), *IMAGE_SUFFIXES])
    return str(path.with_suffix("")), image or (None if path.parent.name else index.find_image(path.stem, list_path))


def _read_icdar2003(index: FileIndex) -> Iterator[Sample]:
    files = index.find_files(r"words\.xml") or index.find_files(r"locations\.xml")
    for path in index.select_split(files, "words.xml"):
        for entry, items in xml.read_icdar2003_images(path):
            yield Sample(*_resolve_entry(index, path, entry), items)


def _read_crops(index: FileIndex, patterns: tuple[str, ...], description: str) -> Iterator[Sample]:
    """Read the lists that match the first of `patterns` to match any. A text list keeps case, so it precedes MATLAB."""
    files = index.select_split(next(filter(None, map(index.find_files, patterns)), []), description)
    for path in [path for path in files if path.suffix.lower() != ".mat"] or files:
        read_entries = matlab.read_iiit5k_labels if path.suffix.lower() == ".mat" else read_label_rows
        for entry, text in read_entries(path):
            yield Sample(*_resolve_entry(index, path, entry), text=text)


def _read_icdar2013_masks(index: FileIndex) -> Iterator[Sample]:
    for mask in index.select_split(index.find_files(r"(\d+_gt|gt_.+)\.(bmp|png)"), "N_GT.bmp or gt_img_N.png masks"):
        characters = index.find_sibling(mask, [".txt"])
        if characters is None:
            raise DatasetError(mask, f"has no {mask.stem}.txt beside it to list the don't-care characters")
        yield replace(_create_sample(index, mask), mask=mask, characters=characters, background=255)


def _read_kaist(index: FileIndex) -> Iterator[Sample]:
    """A few of the set's XML files are malformed, so a parse error is recorded in `Sample.fault`, not raised."""
    for mask in index.select_split(index.find_files(r".+\.bmp"), ".bmp masks"):
        image = index.find_sibling(mask, [".jpg", ".jpeg"])
        sample = Sample(index.get_relative_name(mask.with_suffix("")), image, mask=mask, background=0)
        xml_path = index.find_sibling(mask, [".xml"])
        try:
            if xml_path is None:
                raise DatasetError(mask, "has no XML file beside it")
            yield replace(sample, items=xml.read_kaist_words(xml_path))
        except DatasetError as error:
            yield replace(sample, fault=str(error))


def _read_msrrc(index: FileIndex) -> Iterator[Sample]:
    """Masks are the images whose directory or file name matches `_MASK_NAME`."""
    masks = [path for path in index.files if is_image(path) and _MASK_NAME.search(index.get_relative_name(path))]
    excluded = set(masks)
    for mask in index.select_split(masks, "directory of masks named gt, masks or ground_truth"):
        stem = get_image_stem(mask)
        yield Sample(stem, index.find_image(stem, mask, excluded), mask=mask)


READERS: dict[str, Callable[[FileIndex], Iterator[Sample]]] = {
    "kaist": _read_kaist,
    "msrrc": _read_msrrc,
    "msra-td500": _read_msra_td500,
    "icdar2003": _read_icdar2003,
    "icdar2013": partial(_read_competition, parse_row=rows.parse_box_row),
    "icdar2013-masks": _read_icdar2013_masks,
    "icdar2013-words": partial(
        _read_crops,
        patterns=(r"(.*task3_)?gt\.txt", r"(gt|labels)\.(txt|csv|tsv)"),
        description="Challenge2_Test_Task3_GT.txt, gt.txt or labels.tsv",
    ),
    "icdar2015": partial(_read_competition, parse_row=rows.parse_quad_row),
    "total-text": _read_total_text,
    "mlt": partial(_read_competition, parse_row=rows.parse_script_row),
    "iiit5k": partial(
        _read_crops, patterns=(r"(train|test)(\.tags|data\.mat)",), description="testdata.mat or traindata.mat"
    ),
    "icdar": _read_custom_images,
}
