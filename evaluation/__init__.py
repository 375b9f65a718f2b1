"""Computes scores from ground truth and predictions.

Import from the subpackages: `evaluation.datasets` needs only NumPy and Pillow, while `evaluation.protocols` imports
Shapely and RapidFuzz.
"""
