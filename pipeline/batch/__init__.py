"""Runs a reader over many inputs, on every core or on a cluster."""
