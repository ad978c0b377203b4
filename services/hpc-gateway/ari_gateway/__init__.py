"""Runs all model-written and fetched code. It holds no model key."""
