"""A local server with TF Serving's REST API, for machines without Docker."""
