"""MLT: words in many scripts."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("mlt", "iou", "end-to-end", "bag-of-words", "words")
