"""IIIT5K: cropped words."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("iiit5k", "words")
