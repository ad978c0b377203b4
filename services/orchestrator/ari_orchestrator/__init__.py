"""Owns runs: their journals, the tree search and the workflow.

Internal: any release may change it. The public Python module is `ari.client`.
"""
