"""Finds input files and decodes them."""
