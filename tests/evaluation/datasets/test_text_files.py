"""Annotation files as people and spreadsheets save them."""

import csv
import io
import unicodedata
from itertools import permutations

import numpy as np
import pytest

from evaluation.datasets import DatasetError, load, read_labels
from evaluation.protocols import score_boxes

QUAD = "1,2,9,2,9,6,1,6"
LABELS = 'w1.png, "Café"\nw2.png, "1,000"\nw3.png, "say \\"hi\\""\nw4.png, ""\n'


def save_as_spreadsheet(text, import_delimiter, export_delimiter, **options):
    """Split `text` into cells, pad the rows to one length, and export them."""
    rows = list(csv.reader(text.splitlines(), delimiter=import_delimiter))
    column_count = max(map(len, rows))
    file = io.StringIO()
    writer = csv.writer(file, delimiter=export_delimiter, **options)
    writer.writerows(row + [""] * (column_count - len(row)) for row in rows)
    return file.getvalue()


def load_texts(write_files, content, dataset="icdar2015"):
    [sample] = load(dataset, write_files({"gt_img_1.txt": content}))
    return [item.text for item in sample.items]


@pytest.mark.parametrize("import_delimiter", ",\t")
@pytest.mark.parametrize("export_delimiter", ",;\t")
def test_labels_saved_by_a_spreadsheet(write_files, import_delimiter, export_delimiter):
    content = save_as_spreadsheet(LABELS, import_delimiter, export_delimiter)
    labels = read_labels(write_files({"gt.txt": content}) / "gt.txt")
    assert [text for _, text in labels] == ["Café", "1,000", 'say "hi"', ""]
    assert labels[0][0].name == "w1.png"


def test_a_label_truncated_by_a_spreadsheet_is_rejected(write_files):
    content = save_as_spreadsheet(LABELS + 'w5.png, "and,"', ",", ",")
    with pytest.raises(DatasetError, match="line 5: the spreadsheet dropped"):
        read_labels(write_files({"gt.txt": content}) / "gt.txt")


def test_a_label_corrected_in_a_spreadsheet(write_files):
    content = 'a.png," ""Open""",\nb.png,daily,\nc.png," ""1","000"""\nd.png,"2,5",\n'
    labels = read_labels(write_files({"gt.txt": content}) / "gt.txt")
    assert [text for _, text in labels] == ["Open", "daily", "1,000", "2,5"]


@pytest.mark.parametrize("import_delimiter", ",\t")
def test_boxes_saved_by_a_spreadsheet(write_files, import_delimiter):
    content = save_as_spreadsheet('1, 2, 9, 6, "a,b"\n1, 2, 9, 6, "c"', import_delimiter, ",")
    assert load_texts(write_files, content, "icdar2013") == ["a,b", "c"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["Hello,", "World,"], ["Hello,", "World,"]),
        (["Hello;", "World;"], ["Hello;", "World;"]),
        ([",", ","], [",", ","]),
        (['"Hello,",', "World,"], ["Hello,", "World"]),
        (["Hello,", "###,", "a,b"], ["Hello", None, "a,b"]),
        ([""] * 6, [None] * 6),
    ],
)
def test_a_trailing_comma_is_text_unless_the_file_is_padded(write_files, fields, expected):
    assert load_texts(write_files, "\n".join(f"{QUAD},{field}" for field in fields)) == expected


@pytest.mark.parametrize(("delimiter", "row_count"), [(",", 3), ("\t", 9)])
def test_labels_keep_trailing_commas(write_files, delimiter, row_count):
    content = "".join(f"{index}.png{delimiter}word,\n" for index in range(row_count))
    assert {text for _, text in read_labels(write_files({"gt.txt": content}) / "gt.txt")} == {"word,"}


def test_many_rows_that_all_end_in_a_comma_are_ambiguous(write_files):
    with pytest.raises(DatasetError, match="line 1: every row ends in a comma"):
        load_texts(write_files, f"{QUAD},word,\n" * 5)


def test_corners_in_any_order_describe_the_same_quad(write_files):
    corners = [(0, 0), (50, 5), (48, 25), (-2, 20)]
    rows = [",".join(map(str, np.ravel(order))) + ",word" for order in permutations(corners)]
    [sample] = load("icdar2015", write_files({"gt_img_1.txt": "\n".join(rows)}))
    assert score_boxes("iou", [[item] for item in sample.items], [[corners]] * len(rows))["f"] == 1
    z_order = sample.items[1]
    assert np.array_equal(z_order.polygon, corners)


def test_labels_and_file_names_are_normalized_to_nfc(write_files):
    decomposed = unicodedata.normalize("NFD", "é한")
    root = write_files({"labels.tsv": f"é한.png\t{decomposed}\n", f"{decomposed}.png": None})
    [sample] = load("icdar2013-words", root)
    assert (sample.text, sample.image.stem, read_labels(root / "labels.tsv")[0][1]) == ("é한", decomposed, "é한")
