"""Figures: drawn by a job, and checked against the measurements."""
