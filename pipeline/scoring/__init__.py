"""Runs the reader on a data set, and writes reports."""
