"""Grades how well a paper reproduces."""
