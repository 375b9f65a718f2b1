"""ICDAR 2013: cropped words."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("icdar2013-words", "words")
