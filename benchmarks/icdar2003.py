"""ICDAR 2003: axis-aligned words."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("icdar2003", "lucas")
