"""Stores published bundles. It has no access to the workspace."""
