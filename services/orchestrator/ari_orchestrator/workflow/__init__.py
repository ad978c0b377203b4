"""Running the stages that follow the search, as `pipeline` declares them."""
