"""What a node remembers, and what it may read of its ancestors."""
