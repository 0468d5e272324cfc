"""One module for each file format. Every sentence is returned as one normalized line."""
