"""Executors that run each job in a container."""
