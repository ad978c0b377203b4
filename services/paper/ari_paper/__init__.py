"""Turns a finished search into science data, figures, a manuscript and its artifacts.

Internal: any release may change it. The public Python module is `ari.client`.
"""
