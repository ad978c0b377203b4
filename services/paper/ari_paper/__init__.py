"""Turns a finished search into science data, figures, a manuscript and its artifacts."""
