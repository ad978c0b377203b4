"""Owns runs: their journals, the tree search and the workflow."""
