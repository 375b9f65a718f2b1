"""The published method, with no neural network."""
