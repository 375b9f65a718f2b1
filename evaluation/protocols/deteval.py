"""The two scoring programs of the ICDAR 2013 competition, which give credit for splits and merges."""

from collections.abc import Sequence

import numpy as np

from evaluation.datasets import Item
from evaluation.protocols.matching import Match, get_ignore_flags
from evaluation.protocols.overlap import compute_box_area, compute_box_intersection, get_bounds

MIN_AREA_RECALL = 0.8
MIN_AREA_PRECISION = 0.4
SPLIT_CREDIT = 0.8


def match_icdar2013(ground_truth: Sequence[Item], predictions: Sequence[Item], *, deteval: bool) -> Match:
    """Match as the program named "DetEval", else as "ICDAR 2013". Boxes include their right and bottom edges.

    In the matrices, rows are ground-truth boxes and columns are predictions.
    """
    ground_truth_boxes = get_bounds(ground_truth)[:, None] + [0, 0, 1, 1]
    predicted_boxes = get_bounds(predictions) + [0, 0, 1, 1]
    intersection = compute_box_intersection(ground_truth_boxes, predicted_boxes)
    recall = intersection / compute_box_area(ground_truth_boxes)
    precision = intersection / compute_box_area(predicted_boxes)
    free_rows = ~get_ignore_flags(ground_truth)
    free_columns = ~(precision[~free_rows] > MIN_AREA_PRECISION).any(axis=0)
    match = Match.create_empty(~free_rows, ~free_columns)
    overlaps = (intersection > 0) & np.outer(free_rows, free_columns)
    row_overlap_counts = overlaps.sum(axis=1)
    column_overlap_counts = overlaps.sum(axis=0)

    def assign_credit(rows: np.ndarray | int, columns: np.ndarray | int, credit: float) -> None:
        match.ground_truth[rows] = credit
        match.predictions[columns] = credit
        free_rows[rows] = False
        free_columns[columns] = False

    def is_covered(fractions: np.ndarray, min_total: float, overlap_count: int) -> bool:
        total = sum(fractions.tolist())
        return round(total, 4) >= min_total and overlap_count >= 2 if deteval else total >= min_total

    # The programs also require centers nearer than the mean diagonal, which holds for any overlapping boxes.
    is_compatible = (recall >= MIN_AREA_RECALL) & (precision >= MIN_AREA_PRECISION)
    one_to_one = is_compatible & overlaps & np.outer(is_compatible.sum(axis=1) == 1, is_compatible.sum(axis=0) == 1)
    if deteval:
        one_to_one &= np.outer(row_overlap_counts == 1, column_overlap_counts == 1)
    for row, column in np.argwhere(one_to_one):
        assign_credit(row, column, 1)

    for row in np.flatnonzero(free_rows).tolist():
        columns = np.flatnonzero(free_columns & (precision[row] >= MIN_AREA_PRECISION))
        if is_covered(recall[row, columns], MIN_AREA_RECALL, row_overlap_counts[row]):
            assign_credit(row, columns, 1 if deteval and len(columns) == 1 else SPLIT_CREDIT)

    for column in np.flatnonzero(free_columns).tolist():
        rows = np.flatnonzero(free_rows & (recall[:, column] >= MIN_AREA_RECALL))
        if is_covered(precision[rows, column], MIN_AREA_PRECISION, column_overlap_counts[column]):
            assign_credit(rows, column, 1)
    return match
