"""ICDAR 2013: axis-aligned words, detected and recognized."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("icdar2013", "deteval", "icdar2013", "end-to-end", "bag-of-words")
