"""The graph from raw text to raw text, which validation, the commands and the export all run."""
