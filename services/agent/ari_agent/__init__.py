"""Carries out experiments, and finds the literature and ideas behind them.

Internal: any release may change it. The public Python module is `ari.client`.
"""
