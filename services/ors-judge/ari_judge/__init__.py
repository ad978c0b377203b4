"""Grades how well a paper reproduces.

Internal: any release may change it. The public Python module is `ari.client`.
"""
