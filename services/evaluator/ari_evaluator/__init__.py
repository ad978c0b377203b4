"""Gives every verdict on our own work: the metric, node scores, the claim gate and reviews.

Internal: any release may change it. The public Python module is `ari.client`.
"""
