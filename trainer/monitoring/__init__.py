"""TensorBoard summaries and the profiler."""
