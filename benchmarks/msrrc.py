"""MSRRC: text pixels."""

from benchmarks.common import benchmark

if __name__ == "__main__":
    benchmark("msrrc", "pixels")
