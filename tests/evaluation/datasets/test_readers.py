import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from evaluation.datasets import DatasetError, load, read_mask
from evaluation.datasets.readers import READERS
from evaluation.registry import DATASETS

QUAD = "1,2,9,2,9,6,1,6"
CORNERS = [[1, 2], [9, 2], [9, 6], [1, 6]]


def summarize_items(sample):
    return [(item.polygon.tolist(), item.text, item.ignore) for item in sample.items]


def test_every_listed_set_has_a_reader():
    assert READERS.keys() == DATASETS.keys()


def test_readers_import_without_the_scoring_libraries():
    code = "import sys, evaluation.datasets; assert not {'shapely', 'rapidfuzz', 'pipeline'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[3])


def test_msra_boxes_rotate_about_their_centers(write_files):
    root = write_files({"test/A.gt": f"0 1 0 4 10 2 {np.pi / 2}\r\n", "test/A.JPG": None, "test/B.gt": ""})
    rotated, empty = load("msra-td500", root)
    np.testing.assert_allclose(rotated.items[0].polygon, [[6, 0], [6, 10], [4, 10], [4, 0]], atol=1e-9)
    assert rotated.items[0].ignore and rotated.image.name == "A.JPG"
    assert empty.items == () and empty.image is None


@pytest.mark.parametrize(
    "content",
    [
        '1, 2, 9, 6, "a, \\"b\\""\n1, 2, 9, 6, "###"',
        '\ufeff1 2 9 6 "a, \\"b\\""\r\n\r\n1 2 9 6 "###"\r\n',
        '1;2;9;6;"a, ""b""";\n;;;;;\n1;2;9;6;###;\n',
        '"1"\t"2"\t"9"\t"6"\ta, "b"\n1\t2\t9\t6\t###\n',
    ],
)
def test_row_formats_are_equivalent(write_files, content):
    [sample] = load("icdar2013", write_files({"GT/gt_img_1.TXT": content}))
    assert summarize_items(sample) == [(CORNERS, 'a, "b"', False), (CORNERS, None, True)]


@pytest.mark.parametrize(
    ("dataset", "name", "content"),
    [
        ("icdar2013", "gt_1.txt", '1 2 9 6 "a"\n\n1, 2, 9, "311"'),
        ("icdar2013", "gt_1.txt", '1 2 9 6 "a"\n\n9 2 1 6 "a"'),
        ("icdar2015", "gt_img_1.txt", f"{QUAD},a\n\n1,2,nan,2,9,6,1,6,b"),
        ("icdar2015", "gt_img_1.txt", f"{QUAD},a\n\n{QUAD},é".encode("latin-1")),
        ("mlt", "gt_img_1.txt", f"{QUAD},Latin,a\n\n{QUAD},12"),
        ("msra-td500", "IMG_1.gt", "0 0 1 1 5 5 0\n\n1 2 1 1 5 5 0"),
        ("total-text", "img1.jpg.txt", f"{QUAD},a\n\n1,2,3,4,b"),
        ("total-text", "poly_gt_img1.txt", "\n\nx: [[1 2 3]], y: [[1 2]], ornt: [u'h'], transcriptions: [u'a']"),
        ("icdar2003", "words.xml", "<tagset>\n<image>\n</tagset>"),
        ("icdar2003", "words.xml", "<a><image>\n<imageName>a.jpg</imageName>\n<taggedRectangle x='1'/></image></a>"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(write_files, dataset, name, content):
    with pytest.raises(DatasetError, match=f"{name}, line 3: "):
        load(dataset, write_files({name: content}))


def test_the_split_is_the_test_one_and_images_stay_in_their_split(write_files):
    root = write_files(
        {
            "ch4_training_images/img_1.jpg": None,
            "ch4_training_localization_transcription_gt/gt_img_1.txt": f"{QUAD},learn",
            "ch4_training_localization_transcription_gt/gt_img_2.txt": "",
            "ch4_test_images/img_1.jpg": None,
            "ch4_test_images/img_2.jpg": None,
            "Challenge4_Test_Task1_GT/gt_img_1.txt": f"{QUAD},check",
            "Challenge4_Test_Task4_GT/gt_img_1.txt": f"{QUAD},copy",
            "__MACOSX/Challenge4_Test_Task1_GT/gt_img_1.txt": "junk",
        }
    )
    [test] = load("icdar2015", root)
    train, without_image = load("icdar2015", root, "train")
    assert (test.items[0].text, test.image.parent.name) == ("check", "ch4_test_images")
    assert (train.items[0].text, train.image.parent.name, without_image.image) == ("learn", "ch4_training_images", None)
    with pytest.raises(DatasetError, match="no val split.*test, train"):
        load("icdar2015", root, "val")


def test_wrong_directory_names_the_expected_file(tmp_path):
    with pytest.raises(DatasetError, match="found no words.xml"):
        load("icdar2003", tmp_path)
    with pytest.raises(DatasetError, match="no such directory"):
        load("icdar2003", tmp_path / "absent")


def test_mlt_keeps_scripts_and_commas(write_files):
    [sample] = load(
        "mlt", write_files({"gt/gt_img_1.txt": f"{QUAD},Symbols,,\n{QUAD},None,###", "images/img_1.gif": None})
    )
    assert [(item.script, item.text, item.ignore) for item in sample.items] == [
        ("Symbols", ",", False),
        (None, None, True),
    ]


def test_custom_images_pair_by_stem_in_any_subdirectory(write_files):
    files = {"a/x.jpg": None, "a/x.txt": QUAD, "b/x.png": None, "b/gt/gt_x.txt": f"{QUAD},hi", "notes.txt": "hello"}
    samples = load("icdar", write_files(files | {"a/test drive.jpg": None, "a/test drive.txt": ""}))
    assert [(s.name, s.image.name) for s in samples] == [
        ("a/test drive", "test drive.jpg"),
        ("a/x", "x.jpg"),
        ("b/x", "x.png"),
    ]


def test_icdar2003_paths_ignore_the_case_of_suffixes(write_files):
    xml = """<?xml version="1.0" encoding="ISO-8859-1"?><tagset><image><imageName>day/p.JPG</imageName>
    <taggedRectangle x="1.0" y="2" width="8" height="4"><tag>£5</tag></taggedRectangle></image></tagset>"""
    root = write_files({"SceneTrialTest/words.xml": xml.encode("latin-1"), "SceneTrialTest/day/p.jpg": None})
    [sample] = load("icdar2003", root)
    assert (sample.name, sample.image.name, summarize_items(sample)) == ("day/p", "p.jpg", [(CORNERS, "£5", False)])


@pytest.mark.parametrize("form", ["rows", "printed", "saved"])
def test_total_text_in_each_of_its_forms(write_files, form):
    root = write_files({"Images/Train/img1.jpg": None, "groundtruth_pixel/Train/img1.jpg": None})
    if form == "rows":
        write_files({"train_gts/img1.jpg.txt": f"{QUAD},1,000\n3,4,###"})
    elif form == "printed":
        first = "x: [[ 1 9\n 9 1]], y: [[2 2 6 6]], ornt: [u'c'], transcriptions: [u'1,000']\n"
        write_files({"Train/poly_gt_img1.txt": first + "x: [[3]], y: [[4]], ornt: [u'#'], transcriptions: [u'#']\n"})
    else:
        table = [["x:", [1, 9, 9, 1], "y:", [2, 2, 6, 6], "1,000", "c"], ["x:", [3], "y:", [4], "#", "#"]]
        savemat(root / "groundtruth_pixel/Train/poly_gt_img1.mat", {"polygt": np.array(table, object)})
    [sample] = load("total-text", root)
    assert summarize_items(sample) == [(CORNERS, "1,000", False), ([[3, 4]], None, True)]
    assert sample.image == root / "Images/Train/img1.jpg"


def test_iiit5k_from_its_matlab_table_or_a_list(write_files):
    root = write_files({"train/1_1.png": None})
    table = np.array([("train/1_1.png", "YOU")], [("ImgName", object), ("GroundTruth", object)])
    savemat(root / "traindata.mat", {"traindata": table})
    assert [(s.image, s.text) for s in load("iiit5k", root)] == [(root / "train/1_1.png", "YOU")]
    assert load("iiit5k", write_files({"train.tags": "train/1_1.png You\n"}))[0].text == "You"
    with pytest.raises(DatasetError, match="testdata.mat: not an IIIT5K table"):
        load("iiit5k", write_files({"testdata.mat": "junk"}))


def test_the_three_icdar2013_tasks_share_a_directory(write_files):
    mask = np.full((4, 6, 3), 255, np.uint8)
    mask[1, :] = 10, 20, 30
    mask[2, 0] = 200, 0, 0
    root = write_files(
        {
            "Challenge2_Test_Task12_Images/img_1.jpg": None,
            "Challenge2_Test_Task1_GT/gt_img_1.txt": '1, 2, 9, 6, "box"',
            "Challenge2_Test_Task2_GT/gt_img_1.png": mask,
            "Challenge2_Test_Task2_GT/gt_img_1.txt": '200 0 0 0 2 0 2 0 2 "a"\n\n#10 20 30 1 1 0 0 2 9 " "',
            "Challenge2_Test_Task3_Images/word_1.png": None,
            "Challenge2_Test_Task3_GT.txt": 'word_1.png, "crop"',
        }
    )
    [scene], [masked], [word] = (load(f"icdar2013{task}", root) for task in ("", "-masks", "-words"))
    assert (scene.items[0].text, masked.image, word.text, word.image.name) == ("box", scene.image, "crop", "word_1.png")
    text, ignore = read_mask(masked)
    assert np.argwhere(ignore).tolist() == [[1, 0], [1, 1], [1, 2]]  # that color, and only inside that box
    assert np.argwhere(text).tolist() == [[1, 3], [1, 4], [1, 5], [2, 0]]


def test_kaist_reads_low_gray_levels_and_records_malformed_xml(write_files):
    mask = np.array([[0, 1, 2, 90]], np.uint8)
    word = '<word x="1" y="2" width="8" height="4"><character char="한"/><character char="A"/></word>'
    xml = f'<?xml version="1.0" encoding="euc-kr"?><image><words>{word}</words></image>'.encode("euc-kr")
    one = "English/Mobile_Phone/a/1"
    two = "Korean/Digital_Camera/b/1"
    files = {f"{one}.JPG": None, f"{one}.bmp": mask, f"{one}.xml": xml, f"{two}.bmp": mask, f"{two}.xml": "\n<images>"}
    valid, malformed = load("kaist", write_files(files))
    assert (valid.name, valid.image.name, summarize_items(valid), valid.fault) == (
        one,
        "1.JPG",
        [(CORNERS, "한A", False)],
        None,
    )
    assert read_mask(valid)[0].tolist() == [[False, False, True, True]]
    assert malformed.image is None and "1.xml, line 2: malformed XML" in malformed.fault


@pytest.mark.parametrize("background", [0, 255])
def test_msrrc_masks_of_either_polarity(write_files, background):
    mask = np.full((5, 5), background, np.uint8)
    mask[2, 2] = 255 - background
    [sample] = load("msrrc", write_files({"images/a.png": None, "masks/a.png": mask}))
    assert sample.image.parent.name == "images"
    assert np.argwhere(read_mask(sample)[0]).tolist() == [[2, 2]]
