"""Translation worker processes, which also run in the peers' environments."""
