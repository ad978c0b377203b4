"""One module per group of commands. `ari.main` lists them."""
