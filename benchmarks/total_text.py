"""Total-Text: curved words, detected and recognized."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("total-text", "iou", "end-to-end")
