"""The `ari` command and the Python client. `ari.client` is public; every other module here is internal."""
