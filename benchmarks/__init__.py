"""The runs behind the figures in the manual. Each is `python -m benchmarks.NAME`."""
