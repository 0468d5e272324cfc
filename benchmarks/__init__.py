"""Measures the speed of subchar-tf and of other toolkits. See docs/benchmark.md."""
