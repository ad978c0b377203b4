"""Carries out experiments, and finds the literature and ideas behind them."""
