"""Trains the text prior and the detector's classifiers."""
