"""Two kinds of settings: `RunConfig`, frozen into each checkpoint, and `Settings`, which belong to a process."""
