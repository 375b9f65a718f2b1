"""Scripts that measure the reader. Run them from the repository as `python -m benchmarks.NAME`."""
