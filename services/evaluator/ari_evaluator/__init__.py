"""Gives every verdict on our own work: the metric, node scores, the claim gate and reviews."""
