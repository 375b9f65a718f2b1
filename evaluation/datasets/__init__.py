"""Readers for scene-text data sets, each taking the directory as downloaded."""

from evaluation.datasets.labels import read_labels
from evaluation.datasets.masks import read_mask
from evaluation.datasets.readers import load
from evaluation.datasets.sample import DatasetError, Item, Sample

__all__ = ["DatasetError", "Item", "Sample", "load", "read_labels", "read_mask"]
