"""The `ari` command and the Python client."""
