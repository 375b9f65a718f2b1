"""Rendered words and scenes to train on."""
