"""Runs all model-written and fetched code. It holds no model key.

Internal: any release may change it. The public Python module is `ari.client`.
"""
