"""The Experiment Artifact Repository, `ear/`: what a reader needs to take the measurements again."""
