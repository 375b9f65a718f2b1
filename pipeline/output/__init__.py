"""Writes results and artifacts, under one overwrite policy."""
