"""ICDAR 2013: text pixels."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("icdar2013-masks", "pixels")
