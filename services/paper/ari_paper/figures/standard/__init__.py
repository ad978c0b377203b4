"""The plots that need no model. Each is run by a job, as a model's code is."""
