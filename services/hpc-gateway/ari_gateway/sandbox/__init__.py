"""The local executor, and the sandboxes that confine its jobs."""
