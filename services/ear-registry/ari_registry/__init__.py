"""Stores published bundles. It has no access to the workspace.

Internal: any release may change it. The public Python module is `ari.client`.
"""
