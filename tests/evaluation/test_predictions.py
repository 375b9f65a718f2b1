import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

from evaluation.curve import compute_curve
from evaluation.datasets import DatasetError, Sample, load
from evaluation.evaluator import evaluate_results
from evaluation.predictions import Prediction, pair_results, parse_prediction, read_results

QUAD = "1,2,9,2,9,6,1,6"
CORNERS = [[1, 2], [9, 2], [9, 6], [1, 6]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_and_masks_go_back_to_the_stored_frame(orientation):
    stored = np.zeros((10, 20), bool)
    stored[2:6, 1:9] = True
    image = Image.fromarray(stored)
    file = io.BytesIO()
    image.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(image)
    upright.save(file, "PNG")
    left, top, right, bottom = upright.getbbox()
    line = {"quad": [[left, top], [right, top], [right, bottom], [left, bottom]]}
    prediction = parse_prediction(
        {"width": upright.width, "height": upright.height, "orientation": orientation, "lines": [line]}
    )
    assert sorted(prediction.words[0].polygon.tolist()) == sorted(CORNERS)
    assert np.array_equal(replace(prediction, mask=file.getvalue()).load_mask(stored.shape), stored)


@pytest.mark.parametrize(
    ("rows", "point_count", "expected"),
    [
        ("1,2,9,6", 2, [(None, None)]),
        (f"{QUAD},hi", 2, [("hi", None)]),
        (f"{QUAD},0.5\n{QUAD},1,a,b", 4, [(None, 0.5), ("a,b", 1)]),
        (f"{QUAD},0.5\n{QUAD},kg", 4, [("0.5", None), ("kg", None)]),
        (f"{QUAD},0.25", None, [(None, 0.25)]),
    ],
)
def test_competition_rows(write_files, rows, point_count, expected):
    root = write_files({"out/submit/res_img_1.txt": rows})
    for path in (root / "out", root / shutil.make_archive(root / "out", "zip", root / "out")):
        [(_, prediction)] = read_results(path, point_count=point_count)
        assert [(word.text, word.confidence) for word in prediction.words] == expected
        assert prediction.words[0].polygon.tolist() == CORNERS


@pytest.mark.parametrize(
    "row",
    [
        "{",
        "[]",
        '{"lines": []}',
        '{"image": "b"}',
        '{"image": "b", "lines": [{"quad": [1, 2]}]}',
        '{"image": "b", "lines": [{"quad": [[1, NaN]]}]}',
        '{"image": "b", "lines": [{"quad": [[1, 2]]}], "orientation": 6}',
        '{"image": "b", "text": 7}',
    ],
)
def test_a_malformed_row_is_named_with_its_line(write_files, row):
    with pytest.raises(DatasetError, match="r.jsonl, line 2: "):
        read_results(write_files({"r.jsonl": '{"image": "a", "lines": []}\n' + row}) / "r.jsonl")


def test_results_pair_by_the_end_of_their_path():
    samples = [Sample(name, None) for name in ("a/1", "b/1", "b/2", "img_3", "v1.5")]
    names = ["C:\\data\\A\\1.JPG", "b/1.jpg.png", "2.jpg", "submit/res_img_3.txt", "v1.5.jpg", "c/2.jpg"]
    paired, unmatched = pair_results(samples, [(name, Prediction()) for name in names])
    assert (list(paired), unmatched) == ([sample.name for sample in samples], ["c/2.jpg"])
    for names, message in [(["1.jpg"], "matches both"), (["2.jpg", "b/2.png"], "two results")]:
        with pytest.raises(ValueError, match=message):
            pair_results(samples, [(name, Prediction()) for name in names])


def test_an_image_without_a_result_counts_and_confidences_make_a_curve(write_files):
    lines = [{"quad": CORNERS, "confidence": 0.2}, {"quad": CORNERS, "confidence": 0.9}] * 2
    rows = [{"image": "img_1.jpg", "lines": lines}, {"image": "other.jpg", "lines": []}]
    root = write_files(
        {"gt_img_1.txt": f"{QUAD},a", "gt_img_2.txt": f"{QUAD},b", "r": "\n".join(map(json.dumps, rows))}
    )
    samples = load("icdar2015", root)
    evaluation = evaluate_results("icdar2015", "iou", samples, root / "r")
    assert evaluation.to_dict().items() >= {"images": 2, "recall": 0.5, "without_result": 1, "unmatched": 1}.items()
    assert compute_curve(evaluation) == [(0.2, 0.25, 0.5), (0.9, 0.5, 0.5)]
    for protocol, message in [
        ("end-to-end", "without text"),
        ("pixels", "no ground truth for"),
        ("words", "whole scenes"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate_results("icdar2015", protocol, samples, root / "r")


def test_saved_masks(write_files):
    mask = np.zeros((8, 8), np.uint8)
    mask[3, 3] = 255
    files = {"set/masks/a.png": mask, "ones/a.png": mask // 255, "light/a.bmp": ~mask, "small/a.png": mask[1:]}
    root = write_files(files | {"r.jsonl": '{"image": "a.jpg", "mask": "ones/a.png"}', "wrong/b.png": mask})

    def compute_f(name, **options):
        return evaluate_results("msrrc", "pixels", load("msrrc", root / "set"), root / name, **options).score["f"]

    assert (
        compute_f("set/masks")
        == compute_f("ones")
        == compute_f("r.jsonl")
        == compute_f("light", mask_background="white")
        == 1
    )
    for name, message in [
        ("light", "--mask-background"),
        ("small", "a: the mask is 8 x 7"),
        ("wrong", "no result matches"),
    ]:
        with pytest.raises(DatasetError, match=message):
            compute_f(name)
