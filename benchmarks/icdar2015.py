"""ICDAR 2015: small, blurred words, detected and recognized."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("icdar2015", "iou", "end-to-end")
