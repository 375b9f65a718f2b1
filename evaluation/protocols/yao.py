"""MSRA-TD500's protocol (Yao et al., 2012)."""

from collections.abc import Sequence

import numpy as np

from evaluation.datasets import Item
from evaluation.protocols.matching import Match, assign_greedily, get_ignore_flags
from evaluation.protocols.overlap import compute_box_area, compute_box_intersection, compute_iou, fit_rotated_boxes

MAX_ANGLE_DIFFERENCE = np.pi / 8
MIN_IOU = 0.5


def match_yao(ground_truth: Sequence[Item], predictions: Sequence[Item]) -> Match:
    """Match one to one, by the angle between long sides and the IoU of the boxes rotated to the axes.

    A difficult line is counted only if it is matched.
    """
    expected_centers, expected_sizes, expected_angles = fit_rotated_boxes(ground_truth)
    centers, sizes, angles = fit_rotated_boxes(predictions)
    is_expected_tall = expected_sizes[:, 1] > expected_sizes[:, 0]
    is_tall = sizes[:, 1] > sizes[:, 0]
    rotation = (expected_angles + is_expected_tall * np.pi / 2)[:, None] - (angles + is_tall * np.pi / 2)
    is_aligned = np.abs((rotation + np.pi / 2) % np.pi - np.pi / 2) < MAX_ANGLE_DIFFERENCE

    # A prediction's long side is aligned with the ground truth's, whichever corner its polygon starts from.
    sizes = np.where((is_expected_tall[:, None] != is_tall)[..., None], sizes[:, ::-1], sizes)
    expected_boxes = np.hstack([expected_centers - expected_sizes / 2, expected_centers + expected_sizes / 2])[:, None]
    boxes = np.concatenate([centers - sizes / 2, centers + sizes / 2], axis=-1)
    intersection = compute_box_intersection(expected_boxes, boxes)
    iou = compute_iou(intersection, compute_box_area(expected_boxes), compute_box_area(boxes))

    is_difficult = get_ignore_flags(ground_truth)
    match = Match.create_empty(is_difficult, np.zeros(len(predictions), bool))
    for row, column in assign_greedily(is_aligned & (iou > MIN_IOU), np.argsort(is_difficult, kind="stable")):
        match.ground_truth[row] = 1
        match.predictions[column] = 1
    return match
