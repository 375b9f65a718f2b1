"""Speed, memory and accuracy beside other engines: `python -m benchmarks.speed`."""
