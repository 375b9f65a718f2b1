"""Scoring protocols, on plain polygons, boolean masks and strings.

>>> box = [[0, 0], [10, 0], [10, 5], [0, 5]]
>>> score_boxes("iou", ground_truths=[[box]], predictions=[[box, box]])["precision"]
0.5
"""

from evaluation.protocols.bag_of_words import score_bag_of_words
from evaluation.protocols.boxes import match_boxes, score_boxes
from evaluation.protocols.pixels import score_pixels
from evaluation.protocols.words import compute_reliability, score_words

__all__ = ["compute_reliability", "match_boxes", "score_bag_of_words", "score_boxes", "score_pixels", "score_words"]
