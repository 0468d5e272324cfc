"""Job directories and exports: model configs, checkpoints, loading and locking."""
