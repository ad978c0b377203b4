"""From a run's `ear/` or `ara/` to a bundle that others can fetch: curate, publish staged, promote."""
