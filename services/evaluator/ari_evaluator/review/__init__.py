"""Reviews of the paper by models. They advise the refiner; only the claim gate blocks."""
