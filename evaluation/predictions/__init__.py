"""Any system's saved results: JSON Lines, a competition's zip or word list, or a directory of masks."""

from evaluation.predictions.files import read_results
from evaluation.predictions.pairing import pair_results
from evaluation.predictions.prediction import Prediction, parse_prediction

__all__ = ["Prediction", "pair_results", "parse_prediction", "read_results"]
