"""MSRA-TD500: lines at any angle, by the set's own protocol and by the one that recent papers use."""

from benchmarks.common import run_benchmark

if __name__ == "__main__":
    run_benchmark("msra-td500", "yao", "iou")
